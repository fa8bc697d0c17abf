#include "view/page_stacks.h"

#include <algorithm>

#include "profile/labels.h"

namespace hotline {

// Writes the tree of frames depth first, and gives each stack's innermost. Frame 0 is the root.
std::vector<uint32_t> PageStacks::add_frames(SiteNumbers& sites) {
  struct Path {
    uint32_t depth = 0;
    CallTree::NodeId node = 0;
  };
  const Profile& profile = sites.profile();
  Column& rises = columns_["frameRise"];
  Column& frame_sites = columns_["frameSite"];
  Column& folds = columns_["frameFold"];
  for (Column* column : {&rises, &frame_sites, &folds})
    column->reserve(column->size() + profile.stacks.size());
  std::vector<uint32_t> frame_of(profile.stacks.size());
  std::vector<Path> open{Path{}};
  const auto enter = [&](StackId id) {
    Path path = open.back();
    for (const SiteNumbers::Site& site : sites.sites_at(profile[id].location)) {
      rises.push_back(last_depth_ - path.depth);
      last_depth_ = ++path.depth;
      frame_sites.push_back(site.number);
      const size_t node_count = tree_.nodes().size();
      path.node = tree_.descend(path.node, site.function, site.inlined);
      folds.push_back(static_cast<int64_t>(node_count - path.node));
    }
    open.push_back(path);
    frame_of[index_of(id)] = frame_sites.size();
  };
  walk_stacks(profile, stack_costs(profile), enter, [&](StackId) { open.pop_back(); });
  return frame_of;
}

void PageStacks::add(SiteNumbers& sites, PageTime& time) {
  const std::vector<uint32_t> frame_of = add_frames(sites);
  const Attribution& attribution = sites.attribution();
  const auto for_each_sample = [&](const auto& visit) {
    for (const Sample& sample : sites.profile().samples) {
      if (sample.weight == 0) continue;
      const Attribution::Charge charge = attribution.of(sample);
      visit(sample, charge, std::tuple(frame_of[index_of(sample.stack)], charge.activity, charge.wait));
    }
  };
  using LeafKey = std::tuple<uint32_t, Attribution::ActivityId, WaitKind>;
  std::vector<std::pair<LeafKey, Attribution::Charge>> leaves;
  absl::flat_hash_map<LeafKey, uint32_t> numbers;
  for_each_sample([&](const Sample&, const Attribution::Charge& charge, const LeafKey& key) {
    if (numbers.try_emplace(key).second) leaves.emplace_back(key, charge);
  });
  std::ranges::sort(leaves, {}, [](const auto& leaf) { return leaf.first; });

  Column& steps = columns_["leafStep"];
  Column& own_sites = columns_["leafOwn"];
  Column& vias = columns_["leafVia"];
  Column& activities = columns_["leafActivity"];
  Column& waits = columns_["leafWait"];
  for (const auto& [key, charge] : leaves) {
    numbers[key] = leaf_count_++;
    const int64_t frame = std::get<0>(key);
    steps.push_back(frame - std::exchange(last_leaf_frame_, frame));
    own_sites.push_back(sites.own_site(charge.line));
    vias.push_back(sites.via(charge));
    activities.push_back(activities_(attribution.activities()[charge.activity]));
    waits.push_back(waits_(charge.wait));
    if (charge.activity == Attribution::kIdle) idle_ = attribution.activities()[charge.activity];
  }
  for_each_sample(
      [&](const Sample& sample, const auto&, const LeafKey& key) { time.add(sample, numbers[key]); });
}

void PageStacks::write(Json& json) {
  Column& flags = columns_["nodeFlags"];
  for (const CallTree::Node& node : tree_.nodes())
    flags.push_back((node.inlined ? 1 : 0) | (node.recursive ? 2 : 0));
  json["activities"] = printable_list(activities_.values);
  if (!idle_.empty() && activities_.values.size() > 2) json["setAside"] = idle_;
  for (const WaitKind wait : waits_.values)
    json["waits"].push_back(wait == WaitKind::unknown ? "running" : wait_label(wait));
}

}  // namespace hotline
