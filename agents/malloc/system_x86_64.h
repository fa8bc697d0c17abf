#pragma once

#include <sys/syscall.h>

#include "capture/malloc/protocol.h"

// The sampler does these itself: the C library's would change errno, and other preloaded libraries, such as a
// sanitizer's, take their place.

namespace hotline::malloc_agent {

// Gives the negated error number if it fails.
template <typename... Arguments>
long system_call(long number, Arguments... arguments) {
  const std::array<long, 6> values{(long)arguments...};
  register long fourth asm("r10") = values[3];
  register long fifth asm("r8") = values[4];
  register long sixth asm("r9") = values[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(values[0]), "S"(values[1]), "d"(values[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

inline void copy_bytes(void* to, uint64_t from, size_t size) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

// The registers of the function that this is inlined into.
[[gnu::always_inline]] inline void take_registers(malloc_link::Caller& caller) {
  using malloc_link::Caller;
  static_assert(offsetof(Caller, thread_pointer) == 8 && offsetof(Caller, callee_saved) == 32);
  asm volatile(
      "mov %%fs:0, %%rax; mov %%rax, 8(%0);"
      "lea 0(%%rip), %%rax; mov %%rax, 16(%0); mov %%rsp, 24(%0);"
      "mov %%rbx, 32(%0); mov %%rbp, 40(%0); mov %%r12, 48(%0);"
      "mov %%r13, 56(%0); mov %%r14, 64(%0); mov %%r15, 72(%0)"
      :
      : "D"(&caller)
      : "rax", "memory");
}

}  // namespace hotline::malloc_agent
