// Which edges get counters. A poor guess at the hot ones costs time, never exactness.

#include <algorithm>
#include <limits>
#include <numeric>

#include "jvm/rewrite/plan.h"

namespace hotline::jvm {
namespace {

constexpr float kTripsPerLoop = 8;
constexpr float kRarely = 1e-3;
constexpr float kHottest = 1e20;

// For each block, the last block that jumps back to it, or kNone.
std::vector<uint32_t> loop_ends(const Plan& plan) {
  std::vector<uint32_t> ends(plan.blocks.size(), kNone);
  for (const Edge& edge : plan.edges) {
    if (edge.from != plan.outside() && edge.to <= edge.from) ends[edge.to] = edge.from;
  }
  return ends;
}

float likelihood(const Plan& plan, const Edge& edge, uint32_t loop_end) {
  if (edge.kind == EdgeKind::escape) return kRarely;
  if (edge.to == plan.outside()) return 1;
  if (plan.instructions_of(edge.to).back().opcode == kAthrow) return kRarely;
  if (edge.to <= edge.from) return kTripsPerLoop;
  return edge.to > loop_end ? 1 / kTripsPerLoop : 1;
}

// Compilers lay code out in source order, so one pass forwards is enough.
std::vector<float> estimate_frequencies(const Plan& plan) {
  std::vector<float> frequency(plan.edges.size(), kRarely);
  std::vector<float> reaching(plan.blocks.size() + 1, kRarely);
  frequency[0] = reaching[0] = 1;
  const std::vector<uint32_t> ends = loop_ends(plan);
  std::vector<uint32_t> open_loops{kNone};
  for (uint32_t block = 0; block < plan.blocks.size(); ++block) {
    while (open_loops.back() < block) open_loops.pop_back();
    if (ends[block] != kNone) {
      open_loops.push_back(ends[block]);
      reaching[block] = std::min(reaching[block] * kTripsPerLoop, kHottest);
    }
    float total = 0;
    for (const Edge& edge : plan.edges_from(block)) total += likelihood(plan, edge, open_loops.back());
    for (const Edge& edge : plan.edges_from(block)) {
      const float share = reaching[block] * likelihood(plan, edge, open_loops.back()) / total;
      frequency[&edge - plan.edges.data()] = share;
      reaching[edge.to] += share;
    }
  }
  return frequency;
}

// Among equals, count at the entry, and not where a counter needs a detour.
float cost_of_counting(EdgeKind kind, float frequency) {
  if (kind == EdgeKind::escape) return std::numeric_limits<float>::infinity();
  return frequency * (kind == EdgeKind::branch ? 1.1F : kind == EdgeKind::entry ? 0.9F : 1);
}

class Forest {
 public:
  explicit Forest(size_t nodes) : parent_(nodes) { std::iota(parent_.begin(), parent_.end(), 0); }

  // False if they were joined already.
  bool join(uint32_t left, uint32_t right) {
    left = root(left);
    right = root(right);
    parent_[left] = right;
    return left != right;
  }

 private:
  uint32_t root(uint32_t node) {
    while (parent_[node] != node) node = parent_[node] = parent_[parent_[node]];
    return node;
  }

  std::vector<uint32_t> parent_;
};

}  // namespace

void choose_counted_edges(Plan& plan) {
  const std::vector<float> frequency = estimate_frequencies(plan);
  std::vector<std::pair<float, uint32_t>> costliest_first(plan.edges.size());
  for (uint32_t index = 0; index < plan.edges.size(); ++index) {
    costliest_first[index] = {-cost_of_counting(plan.edges[index].kind, frequency[index]), index};
  }
  std::ranges::sort(costliest_first);
  Forest tree(plan.outside() + 1);
  for (const auto& [cost, index] : costliest_first) {
    Edge& edge = plan.edges[index];
    if (!tree.join(edge.from, edge.to)) edge.counter = plan.edge_counters++;
  }
}

}  // namespace hotline::jvm
