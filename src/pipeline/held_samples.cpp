#include "pipeline/held_samples.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace hotline {
namespace {

// Four minutes of one busy thread. The oldest beyond this take whatever name is known.
constexpr size_t kMaxHeldSamples = 250'000;

}  // namespace

StackId HeldSamples::stack(StackId caller, const WalkedFrame& frame, Address address) {
  StackId& id = ids_[std::tuple(caller, frame.location, frame.vm_frame, address)];
  if (id == StackId::none) {
    id = StackId{static_cast<uint32_t>(nodes_.size())};
    nodes_.push_back({caller, frame.location, frame.vm_frame, address});
  }
  return id;
}

void HeldSamples::hold(const Sample& sample, Nanoseconds time, std::shared_ptr<LateNames> names) {
  held_.push_back({sample, time, std::move(names)});
}

bool HeldSamples::name_frames(const Held& held, bool last_call, Collector& collector) {
  frames_.clear();
  for (StackId id = held.sample.stack; id != StackId::none; id = nodes_[index_of(id)].caller) {
    const Node& node = nodes_[index_of(id)];
    frames_.push_back({.location = node.location, .vm_frame = node.vm_frame});
    if (node.address == 0) continue;
    const Site* site = held.names->site_at(node.address, held.time, last_call);
    if (site == nullptr) return false;
    frames_.back().location = collector.location(*site);
  }
  return true;
}

void HeldSamples::release(Observatory& shared, bool all) {
  if (held_.empty()) return;
  absl::flat_hash_set<std::shared_ptr<LateNames>> sources;
  std::vector<Sample>& samples = shared.collector.batch().samples;
  std::vector<Held> kept;
  for (size_t i = 0; i < held_.size(); ++i) {
    Held& held = held_[i];
    if (sources.insert(held.names).second) held.names->catch_up();
    if (name_frames(held, all || held_.size() - i > kMaxHeldSamples, shared.collector)) {
      samples.emplace_back(held.sample).stack = shared.collector.stack(frames_, hint_);
    } else {
      kept.push_back(std::move(held));
    }
  }
  held_ = std::move(kept);
  kept_ = held_.size();
  std::ranges::stable_sort(samples, {}, &Sample::time);
  for (const auto& source : sources) {
    for (std::string& note : source->take_notes()) shared.note(std::move(note));
  }
}

}  // namespace hotline
