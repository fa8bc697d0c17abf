#pragma once

#include "base/error.h"
#include "binary/go/function_table.h"

namespace hotline::testing {

// Asks a table that may be damaged about offsets all over its code. Gives how many frames it had for them.
inline size_t query_all(Bytes table_bytes, Bytes function_data) {
  constexpr uint64_t kOffsets = 256;
  size_t frames = 0;
  const auto attempt = [](const auto& action) {
    try {
      action();
    } catch (const Error&) {
      // The one way to fail.
    }
  };
  attempt([&] {
    go::FunctionTable table(table_bytes, function_data);
    attempt([&] { table.find_named("runtime.goexit"); });
    for (uint64_t step = 0; step < kOffsets; ++step) {
      attempt([&] {
        const uint64_t offset = table.end_offset() * step / kOffsets;
        const auto function = table.find(offset);
        if (function && table.frame_size(*function, offset)) frames += table.frames(*function, offset).size();
      });
    }
  });
  return frames;
}

}  // namespace hotline::testing
