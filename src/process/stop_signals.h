#pragma once

#include <atomic>
#include <csignal>
#include <optional>

#include "base/unique_fd.h"

namespace hotline {

// Turns Ctrl-C and its like into something to wait for. Make it after any Launcher and before any thread.
class StopSignals {
 public:
  struct Received {
    int number = 0;
    bool from_terminal = false;  // Then the command has had it too.

    bool asks_for_end() const { return number != SIGTSTP && number != SIGUSR1 && number != SIGUSR2; }
  };

  StopSignals();
  int fd() const { return fd_.get(); }
  std::optional<Received> take();
  // The latest signal taken that asked for the end, or 0. Safe from any thread.
  int asked_to_end_by() const { return asked_to_end_by_; }

 private:
  UniqueFd fd_;
  std::atomic<int> asked_to_end_by_ = 0;
};

// For a process about to exit with its command's `status`. If Ctrl-C killed the command, this dies of it too:
// only that ends a shell's loop around us.
void pass_on_ctrl_c(int status);

}  // namespace hotline
