#pragma once

#include <absl/container/flat_hash_map.h>

#include "profile/tree_edges.h"
#include "unwind/batch.h"
#include "unwind/walk.h"

namespace hotline {

// The sampling thread's half of a profile: it hands out ids at once, and leaves naming for later.
class Collector {
 public:
  // A thread's previous stack, root first. Most of the next one is the same, and needs no lookups.
  struct StackHint {
    struct Node {
      uint32_t frame = 0;
      StackId id{};
    };
    std::vector<Node> nodes;
  };

  static constexpr size_t kMostTexts = 20'000;

  Collector() { restart(); }

  // Begins a new profile. Ids, hints and the batch so far are void.
  void restart();
  Batch& batch() { return batch_; }
  const Batch& batch() const { return batch_; }
  Batch take_batch() { return std::exchange(batch_, {}); }

  LocationId add_location(PendingLocation location);
  LocationId kernel_location(Address address);
  LocationId location(const Site& site) {
    if (site.collector_serial_ != serial_) [[unlikely]] {
      site.location_ = location(site.frames());
      site.collector_serial_ = serial_;
    }
    return site.location_;
  }
  LocationId location(const SiteFrames& frames);

  StackId stack(StackId caller, const WalkedFrame& frame);
  // `frames` run from the innermost.
  StackId stack(std::span<const WalkedFrame> frames, StackHint& hint);
  // Past kMostTexts of either kind, new ones share a row that says so.
  StringId task(std::string_view name) { return text(name, ids_.tasks, "tasks"); }
  StringId label(std::string_view name) { return text(name, ids_.labels, "labels"); }

  void add_to_measure(std::string_view name, std::string_view unit, const Sample& sample);

  ProcessId new_process() { return ProcessId{++ids_.processes}; }
  ThreadId new_thread() { return ThreadId{++ids_.threads}; }

 private:
  using Texts = absl::flat_hash_map<std::string, StringId>;
  struct Ids {
    uint32_t locations = 0;
    uint32_t stacks = 0;
    uint32_t processes = 0;
    uint32_t threads = 0;
    absl::flat_hash_map<Address, LocationId> kernel;
    // By two independent hashes of their content, which itself is passed on rather than kept.
    absl::flat_hash_map<std::pair<uint64_t, uint64_t>, LocationId> sites;
    TreeEdges<StackId> callees;
    Texts tasks;
    Texts labels;
  };

  StringId text(std::string_view name, Texts& known, std::string_view kind);

  uint64_t serial_ = 0;
  Ids ids_;
  Batch batch_;
  std::string site_content_;
};

}  // namespace hotline
