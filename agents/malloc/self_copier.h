#pragma once

#include <span>

#include "capture/malloc/protocol.h"

namespace hotline::malloc_agent {

struct CopyRoom;

// Takes a snapshot of the calling thread, as a back end would: its stack, and what the process's recipe
// names. No address can make it fault.
class SelfCopier {
 public:
  SelfCopier();
  SelfCopier(const SelfCopier&) = delete;
  ~SelfCopier();

  // In wire format, until this goes. Empty if there was no room for it.
  std::span<const uint8_t> copy(const malloc_link::Channel& channel);
  // What that took, as a multiple of the least. It is counted, since a clock would tell of the machine's
  // load.
  uint64_t cost() const;

 private:
  CopyRoom* room_ = nullptr;
};

// Call it before the program runs.
void start_self_copier();

}  // namespace hotline::malloc_agent
