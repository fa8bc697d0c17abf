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
  bool is_named = true;
  for (StackId id = held.sample.stack; id != StackId::none; id = nodes_[index_of(id)].caller) {
    const Node& node = nodes_[index_of(id)];
    frames_.push_back({.location = node.location, .vm_frame = node.vm_frame});
    if (node.address == 0) continue;
    const Site* site = held.names->site_at(node.address, held.time, last_call);
    is_named &= site != nullptr;
    frames_.back().location = collector.location(site != nullptr ? *site : waiting_);
  }
  return is_named;
}

void HeldSamples::release(SharedState& shared, bool all) {
  if (held_.empty()) return;
  absl::flat_hash_set<std::shared_ptr<LateNames>> sources;
  Batch& batch = shared.collector.batch();
  std::vector<Held> kept;
  for (size_t i = 0; i < held_.size(); ++i) {
    Held& held = held_[i];
    if (sources.insert(held.names).second) held.names->catch_up();
    const bool last_call = all || held_.size() - i > kMaxHeldSamples;
    const bool has_news = std::exchange(held.asked_version, held.names->version()) != held.names->version();
    if ((last_call || has_news || !held.draft) && name_frames(held, last_call, shared.collector)) {
      batch.samples.emplace_back(held.sample).stack = shared.collector.stack(frames_, hint_);
      if (held.draft) batch.withdrawals.push_back({*held.draft});
      continue;
    }
    if (!held.draft) {
      batch.drafts.emplace_back(held.sample).stack = shared.collector.stack(frames_, hint_);
      held.draft = drafts_++;
    }
    kept.push_back(std::move(held));
  }
  held_ = std::move(kept);
  kept_ = held_.size();
  std::ranges::stable_sort(batch.samples, {}, &Sample::time);
  for (const auto& source : sources) {
    for (std::string& note : source->take_notes()) shared.note(std::move(note));
  }
}

}  // namespace hotline
