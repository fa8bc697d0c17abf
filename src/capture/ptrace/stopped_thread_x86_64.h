#pragma once

#include <sys/user.h>

#include <optional>

#include "capture/ptrace/call_remainder.h"
#include "capture/snapshot.h"

namespace hotline {

// The registers of a thread in a ptrace stop.
class StoppedThread {
 public:
  static std::optional<StoppedThread> read(uint32_t tid);

  void fill(Snapshot& snapshot) const;
  Address thread_pointer() const { return registers_.fs_base; }
  // Whether it stands at the entry of a new program.
  bool has_run_exec() const;

  // A stop ends the system call that the thread is in as a signal would: with EINTR, or with a part done.
  // This makes the thread carry that call on to its true end once we have let go, unless a signal handler
  // is about to run, as it would without us. False if the call has to stay short.
  bool resume_call() const;

 private:
  bool carry_on(const SystemCall& call, const user_regs_struct& program, uint64_t done) const;

  uint32_t tid_ = 0;
  user_regs_struct registers_{};
};

// For a thread that sleeps in the remainder of a call: moves `registers` to where the program made that call.
void return_from_remainder(uint32_t tid, Registers& registers);

}  // namespace hotline
