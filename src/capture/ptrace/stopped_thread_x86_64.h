#pragma once

#include <sys/user.h>

#include <optional>

#include "capture/snapshot.h"

namespace hotline {

// The registers of a thread in a ptrace stop.
class StoppedThread {
 public:
  static std::optional<StoppedThread> read(uint32_t tid);

  void fill(Snapshot& snapshot) const;
  Address fs_base() const { return registers_.fs_base; }

  // Stopping a thread fails its epoll_wait, and calls like it, with EINTR. This makes the kernel start
  // such a call again instead, unless a signal handler is about to run, as it would without us.
  void restart_interrupted_call() const;

 private:
  uint32_t tid_ = 0;
  user_regs_struct registers_{};
};

}  // namespace hotline
