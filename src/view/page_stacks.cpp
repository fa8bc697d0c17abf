#include "view/page_stacks.h"

#include <algorithm>

#include "profile/labels.h"
#include "profile/memory.h"
#include "report/aggregate/noise.h"

namespace hotline {

// Writes the tree of frames depth first. Frame 0 is the root.
void PageStacks::add_frames(SiteNumbers& sites, const std::vector<Selection>& memory) {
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
  frame_of_.assign(profile.stacks.size(), 0);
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
    frame_of_[index_of(id)] = frame_sites.size();
  };
  std::vector<Cost> costs = stack_costs(profile);
  for (const Selection& each : memory) {
    for (const Sample& sample : find_measure(profile, each.profile.header.event)->samples)
      costs[index_of(sample.stack)].total = 1;
  }
  walk_stacks(profile, costs, enter, [&](StackId) { open.pop_back(); });
}

void PageStacks::add_leaves(const std::vector<Sample>& samples, const Header& header, SiteNumbers& sites,
                            PageTime& time) {
  const bool in_bytes = header.unit == kBytes;
  const Attribution& attribution = sites.attribution();
  const auto for_each_sample = [&](const auto& visit) {
    for (const Sample& sample : samples) {
      if (sample.weight == 0) continue;
      const Attribution::Charge charge = attribution.of(sample);
      visit(sample, charge,
            std::tuple(frame_of_[index_of(sample.stack)], charge.activity, charge.wait,
                       in_bytes ? class_of(sample) : StringId::none));
    }
  };
  using LeafKey = std::tuple<uint32_t, Attribution::ActivityId, WaitKind, StringId>;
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
  Column& classes = columns_["leafClass"];
  for (const auto& [key, charge] : leaves) {
    numbers[key] = leaf_count_++;
    const int64_t frame = std::get<0>(key);
    steps.push_back(frame - std::exchange(last_leaf_frame_, frame));
    own_sites.push_back(sites.own_site(charge.line));
    vias.push_back(sites.via(charge));
    activities.push_back(activities_(attribution.activities()[charge.activity]));
    waits.push_back(waits_(charge.wait));
    classes.push_back(classes_(sites.profile()[std::get<StringId>(key)]));
    if (charge.activity == Attribution::kIdle) idle_ = attribution.activities()[charge.activity];
  }
  Column& variances = columns_["leafVariance"];
  if (compares_ && in_bytes) variances.resize(leaf_count_);
  for_each_sample([&](const Sample& sample, const auto&, const LeafKey& key) {
    const uint32_t leaf = numbers[key];
    time.add(sample, leaf);
    if (compares_ && in_bytes) variances[leaf] += variance_of(header, sample.weight);
  });
}

void PageStacks::write(Json& json) {
  Column& flags = columns_["nodeFlags"];
  for (const CallTree::Node& node : tree_.nodes())
    flags.push_back((node.inlined ? 1 : 0) | (node.recursive ? 2 : 0));
  json["activities"] = printable_list(activities_.values);
  json["classes"] = printable_list(classes_.values);
  if (!idle_.empty() && activities_.values.size() > 2) json["setAside"] = idle_;
  for (const WaitKind wait : waits_.values)
    json["waits"].push_back(wait == WaitKind::unknown ? "running" : wait_label(wait));
}

}  // namespace hotline
