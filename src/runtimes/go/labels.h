#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtimes/go/layout.h"

// The labels that runtime/pprof gives a goroutine. They never change, but the collector reuses their memory,
// so each sample copies them.

namespace hotline::go {

// `labels` is the value of g.labels.
void copy_labels(Recipe& recipe, const Layout& layout, Recipe::Value labels);

class LabelReader {
 public:
  // Such as "handler=/orders/:id tenant=acme"; empty if there are none. It lasts until the next call.
  std::string_view task(const SnapshotMemory& memory, const Layout& layout, Address labels);

 private:
  std::vector<std::string_view> texts_;  // Keys and values in turn.
  std::string joined_;
  absl::flat_hash_map<std::string, std::string> tasks_;  // By `joined_`: telling words from ids takes time.
};

}  // namespace hotline::go
