#include "report/aggregate/outline.h"

#include <algorithm>
#include <set>

#include "report/aggregate/call_tree.h"

namespace hotline {
namespace {

using NodeId = CallTree::NodeId;

// Each level of callers visits every node beneath it again, so their number must be bounded.
constexpr uint32_t kMostCallerLevels = 256;

struct WeighedTree {
  std::vector<CallTree::Node> nodes;
  std::vector<Cost> costs;
};

// Each frame's row, doubled, plus 1 if it is inlined. There are far more stacks than locations, and fetching
// the frames of each would be most of the work.
LocationRows flagged_rows(const Profile& profile, const LocationRows& rows) {
  LocationRows flagged;
  for (uint32_t id = 0; id < profile.locations.size(); ++id) {
    const std::vector<Frame>& frames = profile[LocationId{id}].frames;
    for (size_t i = 0; i < frames.size(); ++i) flagged.add(rows[LocationId{id}][i] * 2 + frames[i].inlined);
    flagged.end_location();
  }
  return flagged;
}

WeighedTree weigh_tree(const Profile& profile, const LocationRows& rows) {
  const LocationRows flagged = flagged_rows(profile, rows);
  CallTree tree;
  const std::vector<Cost> stacks = stack_costs(profile);
  std::vector<NodeId> node_of(stacks.size());
  const auto enter = [&](StackId id) {
    const std::span<const RowId> here = flagged[profile[id].location];
    NodeId node = node_of[index_of(profile[id].caller)];
    for (size_t i = here.size(); i-- > 0;) node = tree.descend(node, here[i] / 2, here[i] % 2 != 0);
    node_of[index_of(id)] = node;
  };
  walk_stacks(profile, stacks, enter, [](StackId) {});
  if (stacks[0].self != 0) node_of[0] = tree.descend(0, 0, false);

  WeighedTree weighed{std::move(tree).nodes()};
  weighed.costs.resize(weighed.nodes.size());
  for (const Sample& sample : profile.samples)
    weighed.costs[node_of[index_of(sample.stack)]] += cost_of(sample);
  return weighed;
}

// Nodes, each with the part of its cost that is of interest.
using Reached = std::vector<std::pair<NodeId, Cost>>;

// An entry that waits for its turn, with the nodes that lead on from it.
struct Branch {
  Outline::Entry entry;
  Reached nodes;
};

// Lists branches depth first, without recursion. `expand` gives those beneath one.
template <typename Expand>
std::vector<Outline::Entry> flatten(std::vector<Branch> roots, int64_t least, Expand expand) {
  std::vector<Branch> pending;
  const auto push = [&](std::vector<Branch> branches, uint32_t depth) {
    std::ranges::sort(branches, [](const Branch& a, const Branch& b) {
      return std::tie(a.entry.cost.total, b.entry.row) < std::tie(b.entry.cost.total, a.entry.row);
    });
    const auto heavy = std::ranges::find_if(branches, [&](const Branch& branch) {
      return least == 0 || std::abs(branch.entry.cost.total) >= least;
    });
    Branch rest{{.depth = depth, .stands_for = static_cast<size_t>(heavy - branches.begin())}};
    for (auto each = branches.begin(); each != heavy; ++each) rest.entry.cost.total += each->entry.cost.total;
    if (rest.entry.stands_for != 0) pending.push_back(std::move(rest));
    for (auto each = heavy; each != branches.end(); ++each) {
      each->entry.depth = depth;
      pending.push_back(std::move(*each));
    }
  };
  push(std::move(roots), 0);
  std::vector<Outline::Entry> entries;
  while (!pending.empty()) {
    const Branch branch = std::move(pending.back());
    pending.pop_back();
    entries.push_back(branch.entry);
    if (branch.entry.stands_for == 0) push(expand(branch), branch.entry.depth + 1);
  }
  return entries;
}

std::vector<Branch> group_by_row(const WeighedTree& tree, Reached nodes) {
  std::ranges::sort(nodes, {}, [&](const auto& each) { return tree.nodes[each.first].row; });
  std::vector<Branch> branches;
  for (const auto& [id, cost] : nodes) {
    if (id == 0 || !cost.any()) continue;
    const CallTree::Node& node = tree.nodes[id];
    if (branches.empty() || branches.back().entry.row != node.row) {
      branches.push_back({{.row = node.row, .inlined = true}});
    }
    Branch& branch = branches.back();
    branch.entry.cost += cost;
    branch.entry.inlined &= node.inlined;
    branch.entry.recursive |= node.recursive;
    branch.nodes.emplace_back(id, cost);
  }
  return branches;
}

// Adds each node's total to its parent's, unless `stops` there.
template <typename Stops>
void sum_upwards(WeighedTree& tree, Stops stops) {
  for (NodeId id = tree.nodes.size() - 1; id > 0; --id) {
    if (!stops(tree.nodes[id])) tree.costs[tree.nodes[id].parent] += tree.costs[id].as_callee();
  }
}

}  // namespace

Outline callee_outline(const Profile& profile, Key key, int64_t least) {
  Grouping grouping = group_frames(profile, key);
  WeighedTree tree = weigh_tree(profile, grouping.locations);
  sum_upwards(tree, [](const CallTree::Node&) { return false; });
  std::vector<NodeId> first_child(tree.nodes.size());
  std::vector<NodeId> next(tree.nodes.size());
  for (NodeId id = 1; id < next.size(); ++id)
    next[id] = std::exchange(first_child[tree.nodes[id].parent], id);
  const auto children_of = [&](NodeId parent) {
    Reached children;
    for (NodeId id = first_child[parent]; id != 0; id = next[id]) children.emplace_back(id, tree.costs[id]);
    return group_by_row(tree, std::move(children));
  };
  return {std::move(grouping.rows), flatten(children_of(0), least, [&](const Branch& each) {
            return children_of(each.nodes[0].first);
          })};
}

Outline caller_outline(const Profile& profile, Key key, const std::vector<Row>& functions, int64_t least) {
  Grouping grouping = group_frames(profile, key);
  WeighedTree tree = weigh_tree(profile, grouping.locations);
  std::set<FunctionId> wanted;
  for (const Row& row : functions) wanted.insert(row.function);
  const auto is_wanted = [&](const CallTree::Node& node) {
    return wanted.contains(grouping.rows[node.row].function);
  };
  sum_upwards(tree, is_wanted);
  Reached starts;
  for (NodeId id = 1; id < tree.nodes.size(); ++id) {
    if (is_wanted(tree.nodes[id])) starts.emplace_back(id, tree.costs[id]);
  }
  const auto callers_of = [&](const Branch& branch) {
    Reached callers;
    for (const auto& [id, cost] : branch.nodes) {
      callers.emplace_back(tree.nodes[id].parent, cost.as_callee());
    }
    if (branch.entry.depth + 1 >= kMostCallerLevels) callers.clear();
    return group_by_row(tree, std::move(callers));
  };
  std::vector<Outline::Entry> entries = flatten(group_by_row(tree, starts), least, callers_of);
  return {std::move(grouping.rows), std::move(entries)};
}

}  // namespace hotline
