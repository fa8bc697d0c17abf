#include "top/screen.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

namespace hotline {
namespace {

void send(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

Screen::Screen() {
  if (termios settings{}; tcgetattr(STDIN_FILENO, &settings) == 0) {
    keyboard_ = settings;
    settings.c_lflag &= ~(ICANON | ECHO);
    settings.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  }
  send("\x1b[?1049h\x1b[?25l");  // The other screen, without a cursor.
}

Screen::~Screen() {
  send("\x1b[?25h\x1b[?1049l");
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*keyboard_);
}

void Screen::draw(std::string_view text, std::string_view footer, const Terminal& terminal) const {
  std::string frame;
  for (size_t row = 1; row < terminal.rows; ++row) {
    const std::string_view line = text.substr(0, text.find('\n'));
    frame += fmt::format("\x1b[{}H\x1b[K{}", row, line);
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  send(fmt::format("{}\x1b[{}H\x1b[K{}", frame, terminal.rows,
                   terminal.paint(Style::faint, shorten(footer, terminal.columns - 1, Cut::end))));
}

std::optional<char> Screen::read_key(int milliseconds) {
  pollfd input{keyboard_ ? STDIN_FILENO : -1, POLLIN};
  char key = 0;
  if (poll(&input, 1, milliseconds) != 1) return std::nullopt;
  if (read(STDIN_FILENO, &key, 1) == 1) return key;
  keyboard_.reset();  // It has hung up.
  return std::nullopt;
}

}  // namespace hotline
