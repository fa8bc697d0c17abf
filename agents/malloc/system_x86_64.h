#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "capture/wire.h"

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

// Most of a recipe's reads are short, and the string instruction is slow to start.
inline void copy_bytes(void* destination, uint64_t source, size_t size) {
  auto* to = static_cast<uint8_t*>(destination);
  const auto* from = reinterpret_cast<const uint8_t*>(source);
  if (size > 512) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return;
  }
  for (; size >= 8; size -= 8, to += 8, from += 8) __builtin_memcpy(to, from, 8);
  for (; size != 0; --size) *to++ = *from++;
}

// The registers of the function that this is inlined into: those that unwinding needs.
[[gnu::always_inline]] inline void take_registers(wire_header& header) {
  asm volatile(
      "mov %%rbx, 3*8(%1); mov %%rbp, 6*8(%1); mov %%rsp, 7*8(%1); mov %%r12, 12*8(%1); mov %%r13, 13*8(%1);"
      "mov %%r14, 14*8(%1); mov %%r15, 15*8(%1); lea 0(%%rip), %0; mov %0, 16*8(%1); mov %%fs:0, %0"
      : "=&a"(header.thread_pointer)
      : "D"(header.registers)
      : "memory");
  header.known_registers = 1 << 3 | 1 << 6 | 1 << 7 | 0x1f << 12;
}

}  // namespace hotline::malloc_agent
