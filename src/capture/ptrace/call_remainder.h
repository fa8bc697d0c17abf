#pragma once

#include <sys/socket.h>

#include <array>
#include <optional>

#include "base/address.h"
#include "capture/wait_kinds_x86_64.h"

namespace hotline {

// What a thread must still do for a call that returned early because we stopped it. Each step is the same
// system call as the original, so a seccomp filter that let that pass lets these pass too.
struct CallRemainder {
  struct Step {
    SystemCall call;
    uint64_t whole = 0;  // The next step follows if this one returns that. 0 for the last.
  };

  // A vector that was cut within an element takes two: the rest of that element, and the later ones.
  std::array<Step, 2> steps{};
  iovec rest_of_element{};
  std::array<msghdr, 2> messages{};
};

// For a call of the stopped thread `tid` that has given `done` so far; the result is to be placed at
// `address` in its memory. Nothing if the call is whole, or of a kind that is short by nature and that we
// never cut.
std::optional<CallRemainder> remainder_of(uint32_t tid, const SystemCall& call, uint64_t done,
                                          Address address);

// For a thread that stands at the entry of a new program: the exec again, if being traced at that moment has
// cost the program its privileges.
std::optional<CallRemainder> repeated_exec(uint32_t tid, Address initial_stack);

// An entry of a process's auxiliary vector, or 0.
uint64_t auxiliary_value(uint32_t tid, uint64_t type);

}  // namespace hotline
