#include "formats/svg/flame_tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "profile/labels.h"
#include "profile/tally.h"

namespace hotline::svg {
namespace {

FlameTree::Paint paint_of(const Profile& profile, const Frame& frame) {
  using enum FlameTree::Paint;
  const RuntimeKind runtime = profile[frame.function].runtime;
  if (runtime == RuntimeKind::kernel) return kernel;
  if (frame.kind >= FrameKind::activity) return unknown;
  return runtime > RuntimeKind::kernel ? managed : native;
}

}  // namespace

uint32_t FlameTree::name_index(const std::string& name) {
  const auto [entry, is_new] = name_indexes_.try_emplace(name, names_.size());
  if (is_new) names_.push_back(entry->first);
  return entry->second;
}

FlameTree::NodeId FlameTree::child(NodeId parent, uint32_t name, Paint paint) {
  NodeId& id = edges_.child(parent, name);
  if (id == NodeId::root) id = nodes_.add({name, parent, paint});
  return id;
}

void FlameTree::add(const Profile& profile, double scale,
                    const std::function<double(const Header&, int64_t)>& variance_of) {
  LocationRows names;
  for (const Location& location : profile.locations) {
    for (const Frame& frame : location.frames) {
      const std::string& name = profile[profile[frame.function].name];
      names.add(name_index(
          lines_ && frame.line != 0
              ? fmt::format("{} ({}:{})", name, base_name(profile[file_of(profile, frame)]), frame.line)
              : name));
    }
    names.end_location();
  }
  std::vector<NodeId> placed(profile.stacks.size());
  for (uint32_t id = 1; id < placed.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    const std::vector<Frame>& frames = profile[stack.location].frames;
    NodeId& node = placed[id] = placed[index_of(stack.caller)];
    for (size_t i = frames.size(); i-- > 0;)
      node = child(node, names[stack.location][i], paint_of(profile, frames[i]));
  }
  placed[0] = child(NodeId::root, name_index("[no stack]"), Paint::unknown);
  for (const Sample& sample : profile.samples) {
    const double amount = static_cast<double>(sample.weight) * scale;
    Node& node = nodes_[placed[index_of(sample.stack)]];
    (amount < 0 ? node.before : node.after) += std::abs(amount);
    if (variance_of) node.variance += variance_of(profile.header, std::abs(sample.weight)) * scale * scale;
  }
}

void FlameTree::finish() {
  for (uint32_t id = 1; id < nodes_.size(); ++id) {
    Node& node = nodes_[NodeId{id}];
    node.width = std::max(node.before, node.after);
  }
  for (uint32_t id = nodes_.size() - 1; id > 0; --id) {
    const Node& node = nodes_[NodeId{id}];
    Node& parent = nodes_[node.parent];
    parent.before += node.before;
    parent.after += node.after;
    parent.variance += node.variance;
    parent.width += node.width;
  }
}

std::vector<std::vector<FlameTree::NodeId>> FlameTree::children(double least_width) const {
  std::vector<std::vector<NodeId>> all(nodes_.size());
  for (uint32_t id = 1; id < nodes_.size(); ++id) {
    const Node& node = nodes_[NodeId{id}];
    if (node.width > 0 && node.width >= least_width) all[index_of(node.parent)].push_back(NodeId{id});
  }
  for (std::vector<NodeId>& each : all)
    std::ranges::sort(each, {}, [&](NodeId id) -> const std::string& { return name(id); });
  return all;
}

}  // namespace hotline::svg
