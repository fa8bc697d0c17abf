#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "formats/counts/wire.h"

namespace hotline::php {

// A stub for each slot, which adds one to the slot's counter and jumps to a handler of PHP's.
//
// Forks share opcache's instructions, so they share the stubs too, and each has its own counters at the
// same address. Threads share both, so there a stub finds its counter through a register of the thread's.
class Stubs {
 public:
  static constexpr size_t kCountersSize = count::kTableSize;
  static constexpr size_t kSlots = kCountersSize / sizeof(uint64_t);

  // Throws unless it finds executable memory within a jump's reach of the handlers.
  Stubs(const void* near_handlers, bool is_for_threads);

  // The caller maps the memory there.
  void* counters() const { return code_ + kCodeSize; }
  bool is_for_threads() const { return is_for_threads_; }
  // If they are for threads, the calling one counts there from now on.
  static bool count_in(void* counters);
  bool contains(uint64_t address) const { return address - address_of(0) < kCodeSize; }
  uint64_t address_of(uint32_t slot) const { return reinterpret_cast<uint64_t>(code_) + slot * kStubSize; }
  uint32_t slot_at(uint64_t address) const { return (address - address_of(0)) / kStubSize; }

  // Among all forks and threads. What follows needs it.
  void lock();
  void unlock();
  uint32_t slots_used() const { return shared().slots_used; }
  // The first of `count` new slots.
  std::optional<uint32_t> take(size_t count);
  void write(uint32_t slot, uint64_t handler);

 private:
  static constexpr size_t kStubSize = 16;
  static constexpr size_t kCodeSize = kSlots * kStubSize;

  // Lies where the stubs of the table's header would.
  struct Shared {
    pthread_mutex_t mutex;
    uint32_t slots_used;
  };

  Shared& shared() const { return *reinterpret_cast<Shared*>(code_); }

  uint8_t* code_ = nullptr;
  bool is_for_threads_;
};

}  // namespace hotline::php
