#include "record/status_line.h"

#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"

namespace hotline {

StatusLine::StatusLine(bool quiet) : quiet_(quiet), is_terminal_(isatty(STDERR_FILENO) != 0) {}

void StatusLine::draw(const std::string& text) {
  const size_t width = std::max(drawn_width_, text.size());
  // A job in the background has no business drawing.
  const pid_t foreground = is_terminal_ ? tcgetpgrp(STDERR_FILENO) : -1;
  if (quiet_ || !is_terminal_ || width == 0 || (foreground > 0 && foreground != getpgrp())) return;
  // Without line editing, the command has taken over the screen.
  if (termios settings{}; tcgetattr(STDERR_FILENO, &settings) != 0 || (settings.c_lflag & ICANON) == 0)
    return;
  constexpr std::string_view kMakeRowBelow = "\033D\033[A";
  std::fputs(fmt::format("{2}\0337\033[B\033[999C\033[{0}D{1:>{0}}\0338", width, text, kMakeRowBelow).c_str(),
             stderr);
  drawn_width_ = text.size();
}

void StatusLine::show_progress(const std::string& text) {
  const std::lock_guard lock(mutex_);
  draw(text);
}

void StatusLine::say_once(const std::string& note) {
  constexpr size_t kMostRemembered = 1000;
  const std::lock_guard lock(mutex_);
  if (quiet_ || said_.size() == kMostRemembered || !said_.insert(note).second) return;
  draw({});
  say(note);
}

}  // namespace hotline
