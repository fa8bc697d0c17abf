#pragma once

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
  };

  StopSignals();
  int fd() const { return fd_.get(); }
  std::optional<Received> take();

 private:
  UniqueFd fd_;
};

}  // namespace hotline
