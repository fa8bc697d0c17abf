#pragma once

#include "runtimes/go/layout.h"

// The labels that runtime/pprof gives a goroutine. They never change, but the collector reuses their memory,
// so each sample copies them.

namespace hotline::go {

// `labels` is the value of g.labels.
void copy_labels(Recipe& recipe, const Layout& layout, Recipe::Value labels);
// Such as "handler=/orders/:id tenant=acme"; empty if there are none.
std::string task_of_labels(const SnapshotMemory& memory, const Layout& layout, Address labels);

}  // namespace hotline::go
