#pragma once

#include <termios.h>

#include <optional>
#include <string_view>

#include "report/text/terminal.h"

namespace hotline {

// Takes over the terminal on standard output, and leaves it as it was.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // Replaces what is shown. Lines that do not fit above `footer` are left out.
  void draw(std::string_view text, std::string_view footer, const Terminal& terminal) const;
  // Nothing if no key comes in that time.
  std::optional<char> read_key(int milliseconds);

 private:
  std::optional<termios> keyboard_;  // Its settings from before, while standard input is a terminal.
};

}  // namespace hotline
