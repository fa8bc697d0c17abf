#pragma once

#include "base/bytes.h"

namespace hotline {

// Starts to load `bytes` into the processor's cache. gcc drops the call of a function that only
// prefetches, so this must be inlined, and into a function that does something else too.
[[gnu::always_inline]] inline void prefetch(Bytes bytes) {
  constexpr size_t kCacheLine = 64;
  for (size_t i = 0; i < bytes.size(); i += kCacheLine) __builtin_prefetch(&bytes[i], 0, 2);
}

}  // namespace hotline
