#pragma once

#include <absl/container/flat_hash_map.h>

#include "pipeline/shared_state.h"
#include "unwind/late_names.h"

namespace hotline {

// Samples that wait for the names of their generated code. Their stacks are a tree of their own, so that
// the profile never sees a frame that is still an address. Meanwhile the recording has a draft of each.
class HeldSamples {
 public:
  // These ids mean nothing outside this class. `address` is 0 for a frame whose location is final.
  StackId stack(StackId caller, const WalkedFrame& frame, Address address = 0);
  // `time` is on the events' clock.
  void hold(const Sample& sample, Nanoseconds time, std::shared_ptr<LateNames> names);
  // Moves the samples that can be named to the batch; with `all`, the others too.
  void release(SharedState& shared, bool all);

  size_t held_since_release() const { return held_.size() - kept_; }

 private:
  struct Node {
    StackId caller{};
    LocationId location{};
    bool vm_frame = false;
    Address address = 0;
  };
  struct Held {
    Sample sample;
    Nanoseconds time = 0;
    std::shared_ptr<LateNames> names;
    std::optional<uint64_t> draft;
    uint64_t asked_version = 0;
  };

  // False if a frame still waits for its name.
  bool name_frames(const Held& held, bool last_call, Collector& collector);

  std::vector<Node> nodes_{1};
  absl::flat_hash_map<std::tuple<StackId, LocationId, bool, Address>, StackId> ids_;
  std::vector<Held> held_;
  size_t kept_ = 0;
  uint64_t drafts_ = 0;
  Site waiting_{unknown_frame("generated code that its JIT had not yet logged")};
  std::vector<WalkedFrame> frames_;
  Collector::StackHint hint_;
};

}  // namespace hotline
