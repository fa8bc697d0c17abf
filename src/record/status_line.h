#pragma once

#include <mutex>
#include <set>
#include <string>

namespace hotline {

// The recorder's own words on standard error, which it shares with the command.
class StatusLine {
 public:
  explicit StatusLine(bool quiet);
  ~StatusLine() { show_progress({}); }

  // Only on a terminal. It is drawn at the right edge of the row below the cursor, where the command has
  // written nothing yet, and the cursor is put back. Empty text erases it.
  void show_progress(const std::string& text);
  // Says each note once. Safe from any thread.
  void say_once(const std::string& note);

 private:
  void draw(const std::string& text);

  bool quiet_;
  bool is_terminal_;
  std::mutex mutex_;
  size_t drawn_width_ = 0;
  std::set<std::string> said_;
};

}  // namespace hotline
