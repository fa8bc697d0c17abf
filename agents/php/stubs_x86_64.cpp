#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstring>

#include "base/error.h"
#include "php/stubs.h"

namespace hotline::php {
namespace {

// Below the handlers if there is room, since the heap grows above them.
void* map_near(uintptr_t handlers, size_t size) {
  constexpr intptr_t kStep = 256 << 20;
  for (const int steps : {-2, -3, -4, -5, -6, 6, 5, 4, 3, 2}) {
    auto* wanted = reinterpret_cast<void*>((handlers & -kStep) + steps * kStep);
    if (mmap(wanted, size, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) == wanted) {
      return wanted;
    }
  }
  fail_errno("there is no executable memory near its handlers");
}

// Writes an instruction that ends with four bytes of operand, and gives the address after it.
uint8_t* write_instruction(uint8_t* at, std::string_view opcode, uint32_t operand) {
  std::memcpy(at, opcode.data(), opcode.size());
  std::memcpy(at + opcode.size(), &operand, sizeof operand);
  return at + opcode.size() + sizeof operand;
}

uint8_t* write_relative(uint8_t* at, std::string_view opcode, uint64_t target) {
  return write_instruction(at, opcode,
                           target - reinterpret_cast<uint64_t>(at + opcode.size() + sizeof(int32_t)));
}

}  // namespace

Stubs::Stubs(const void* near_handlers, bool is_for_threads)
    : code_(static_cast<uint8_t*>(
          map_near(reinterpret_cast<uintptr_t>(near_handlers), kCodeSize + kCountersSize))),
      is_for_threads_(is_for_threads) {
  static_assert(sizeof(Shared) <= count::kFirstSlot * kStubSize);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&shared().mutex, &attributes);
  shared().slots_used = count::kFirstSlot;
}

void Stubs::lock() {
  if (pthread_mutex_lock(&shared().mutex) == EOWNERDEAD) pthread_mutex_consistent(&shared().mutex);
}

void Stubs::unlock() { pthread_mutex_unlock(&shared().mutex); }

std::optional<uint32_t> Stubs::take(size_t count) {
  if (count > kSlots - slots_used()) return std::nullopt;
  shared().slots_used += count;
  return slots_used() - count;
}

// No general register is free between two handlers, but on Linux nothing else uses gs.
bool Stubs::count_in(void* counters) { return syscall(SYS_arch_prctl, ARCH_SET_GS, counters) == 0; }

void Stubs::write(uint32_t slot, uint64_t handler) {
  constexpr std::string_view kIncrementQword = "\x48\xff\x05";
  constexpr std::string_view kIncrementQwordInGs = "\x65\x48\xff\x04\x25";
  constexpr std::string_view kJump = "\xe9";
  uint8_t* stub = code_ + slot * kStubSize;
  const uint32_t offset = slot * sizeof(uint64_t);
  write_relative(is_for_threads_
                     ? write_instruction(stub, kIncrementQwordInGs, offset)
                     : write_relative(stub, kIncrementQword, reinterpret_cast<uint64_t>(counters()) + offset),
                 kJump, handler);
}

}  // namespace hotline::php
