#include "report/aggregate/outline.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <optional>
#include <set>

#include "report/aggregate/call_tree.h"

namespace hotline {
namespace {

using NodeId = CallTree::NodeId;

// Each level of callers visits every node beneath it again, so their number must be bounded.
constexpr uint32_t kMostCallerLevels = 256;
constexpr size_t kShortestChain = 3;
// What goes on within a library must weigh this many times more to be shown.
constexpr int64_t kLibraryHandicap = 10;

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
using Reached = absl::InlinedVector<std::pair<NodeId, Cost>, 1>;

// An entry that waits for its turn, with the nodes that lead on from it.
struct Branch {
  Outline::Entry entry;
  Reached nodes;
  bool is_within_library = false;  // Neither it, nor its caller, nor anything beneath it is own code.
};
// Most nodes have one callee.
using Branches = absl::InlinedVector<Branch, 1>;

// Lists branches depth first, without recursion.
class Flattener {
 public:
  using Expand = std::function<Branches(const Branch&)>;  // Gives those beneath one.

  Flattener(const std::vector<Row>& rows, const Pruning& pruning, Expand expand)
      : rows_(rows), pruning_(pruning), expand_(std::move(expand)), least_(pruning.least) {}

  std::vector<Outline::Entry> flatten(const Branches& roots, size_t expected = 0) {
    expected_ = std::min(expected, pruning_.most_entries);
    int64_t heaviest = 0;
    for (const Branch& root : roots) heaviest = std::max(heaviest, std::abs(root.entry.cost.total));
    for (;; least_ = std::min(least_ + least_ / 8 + 1, heaviest)) {
      std::vector<Outline::Entry> entries =
          list(roots, least_ >= heaviest ? SIZE_MAX : pruning_.most_entries);
      if (least_ >= heaviest) entries.resize(std::min(entries.size(), pruning_.most_entries));
      if (entries.size() <= pruning_.most_entries) return entries;
    }
  }

 private:
  int64_t least_for(const Branch& branch) const {
    return branch.is_within_library ? std::min(least_, INT64_MAX / kLibraryHandicap) * kLibraryHandicap
                                    : least_;
  }

  // Stops at one more than `most`.
  std::vector<Outline::Entry> list(const Branches& roots, size_t most) {
    pending_.clear();
    push(roots, 0);
    std::vector<Outline::Entry> entries;
    entries.reserve(expected_);
    while (!pending_.empty() && entries.size() <= most) {
      const Branch branch = std::move(pending_.back());
      pending_.pop_back();
      entries.push_back(branch.entry);
      if (branch.entry.stands_for == 0) push(past_chain(branch), branch.entry.depth + 1);
    }
    return entries;
  }

  // What is beneath `start`; or, if a chain of three or more begins there, only its last link.
  Branches past_chain(const Branch& start) const {
    Branches beneath = expand_(start);
    if (!pruning_.is_own) return beneath;
    const bool is_own = pruning_.is_own(rows_[start.entry.row]);
    std::optional<Branch> last;
    uint32_t links = 0;
    for (Branches next = beneath; !next.empty(); next = expand_(*last), ++links) {
      Branch& link =
          *std::ranges::max_element(next, {}, [](const Branch& each) { return each.entry.cost.total; });
      const int64_t lost = start.entry.cost.total - link.entry.cost.total;
      if (lost > least_for(link) || link.entry.cost.total < least_for(link) ||
          pruning_.is_own(rows_[link.entry.row]) != is_own)
        break;
      last = std::move(link);
    }
    if (links < kShortestChain) return beneath;
    last->entry.skipped = links - 1;
    return {std::move(*last)};
  }

  void push(Branches branches, uint32_t depth) {
    std::ranges::sort(branches, [](const Branch& a, const Branch& b) {
      return std::tie(a.entry.cost.total, b.entry.row) < std::tie(b.entry.cost.total, a.entry.row);
    });
    const auto is_light = [&](const Branch& branch) {
      return std::abs(branch.entry.cost.total) < least_for(branch);
    };
    const auto heavy = std::is_partitioned(branches.begin(), branches.end(), is_light)
                           ? std::partition_point(branches.begin(), branches.end(), is_light)
                           : std::stable_partition(branches.begin(), branches.end(), is_light);
    Branch rest{{.depth = depth, .stands_for = static_cast<uint32_t>(heavy - branches.begin())}};
    for (auto each = branches.begin(); each != heavy; ++each) rest.entry.cost.total += each->entry.cost.total;
    rest.is_within_library = heavy != branches.begin() && branches[0].is_within_library;
    // Where room is short, it is not spent on saying that little is left.
    const bool is_worth_a_row = least_for(rest) == pruning_.least || !is_light(rest);
    if (rest.entry.stands_for != 0 && is_worth_a_row) pending_.push_back(std::move(rest));
    for (auto each = heavy; each != branches.end(); ++each) {
      each->entry.depth = depth;
      pending_.push_back(std::move(*each));
    }
  }

  const std::vector<Row>& rows_;
  const Pruning& pruning_;
  Expand expand_;
  int64_t least_;
  size_t expected_ = 0;  // How many entries there will be, if that is known.
  std::vector<Branch> pending_;
};

Branches group_by_row(const WeighedTree& tree, Reached nodes) {
  std::ranges::sort(nodes, {}, [&](const auto& each) { return tree.nodes[each.first].row; });
  Branches branches;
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

Outline callee_outline(const Profile& profile, Key key, const Pruning& pruning) {
  Grouping grouping = group_frames(profile, key);
  WeighedTree tree = weigh_tree(profile, grouping.locations);
  sum_upwards(tree, [](const CallTree::Node&) { return false; });
  std::vector<NodeId> first_child(tree.nodes.size());
  std::vector<NodeId> next(tree.nodes.size());
  for (NodeId id = 1; id < next.size(); ++id)
    next[id] = std::exchange(first_child[tree.nodes[id].parent], id);
  const auto is_own = [&](NodeId id) {
    return pruning.is_own && pruning.is_own(grouping.rows[tree.nodes[id].row]);
  };
  std::vector<char> leads_to_own(next.size());
  for (NodeId id = next.size() - 1; id > 0; --id) {
    if (leads_to_own[id] || is_own(id)) leads_to_own[id] = leads_to_own[tree.nodes[id].parent] = true;
  }
  const auto children_of = [&](NodeId parent) {
    Reached children;
    for (NodeId id = first_child[parent]; id != 0; id = next[id]) children.emplace_back(id, tree.costs[id]);
    Branches branches = group_by_row(tree, std::move(children));
    for (Branch& branch : branches) {
      branch.is_within_library =
          leads_to_own[0] && parent != 0 && !is_own(parent) && !leads_to_own[branch.nodes[0].first];
    }
    return branches;
  };
  const auto callees_of = [&](const Branch& branch) { return children_of(branch.nodes[0].first); };
  std::vector<Outline::Entry> entries =
      Flattener(grouping.rows, pruning, callees_of).flatten(children_of(0), tree.nodes.size());
  return {std::move(grouping.rows), std::move(entries)};
}

Outline caller_outline(const Profile& profile, Key key, const std::vector<Row>& functions,
                       const Pruning& pruning) {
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
  std::vector<Outline::Entry> entries =
      Flattener(grouping.rows, pruning, callers_of).flatten(group_by_row(tree, starts));
  return {std::move(grouping.rows), std::move(entries)};
}

}  // namespace hotline
