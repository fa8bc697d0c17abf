#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

// What flows into a node of a flow graph flows out of it, so only the edges off a spanning tree need
// counters, and the tree takes the edges that seem hottest (Knuth; Ball and Larus). A poor guess costs time,
// never exactness.
//
// Nodes are numbered in the order of their code, and one more, the last, is the outside. An Edge has `from`,
// `to` and `counter`. The first enters the function; a node's own lie together, in the order of the nodes.

namespace hotline::count {

inline constexpr uint32_t kNoCounter = UINT32_MAX;
inline constexpr float kCannotCount = std::numeric_limits<float>::infinity();

struct EdgeGuess {
  bool is_rare = false;
  float cost = 1;  // Of one count there.
};

// Compilers lay code out in source order, so one pass forwards is enough.
template <typename Edge>
std::vector<float> estimate_frequencies(const std::vector<Edge>& edges, std::span<const EdgeGuess> guesses,
                                        uint32_t outside) {
  constexpr float kTripsPerLoop = 8;
  constexpr float kRarely = 1e-3;
  constexpr float kHottest = 1e20;
  constexpr uint32_t kNoLoop = UINT32_MAX;
  std::vector<uint32_t> loop_ends(outside, kNoLoop);
  for (size_t index = 0; index < edges.size(); ++index) {
    const Edge& edge = edges[index];
    if (edge.from != outside && edge.to <= edge.from && !guesses[index].is_rare)
      loop_ends[edge.to] = edge.from;
  }
  std::vector<uint32_t> open_loops{kNoLoop};
  const auto likelihood = [&](size_t index) {
    const Edge& edge = edges[index];
    if (guesses[index].is_rare) return kRarely;
    if (edge.to == outside) return 1.F;
    if (edge.to <= edge.from) return kTripsPerLoop;
    return edge.to > open_loops.back() ? 1 / kTripsPerLoop : 1;
  };

  std::vector<float> frequency(edges.size(), kRarely);
  std::vector<float> reaching(outside + 1, kRarely);
  frequency[0] = reaching[0] = 1;
  for (size_t first = 0, end = 0; first < edges.size(); first = end) {
    const uint32_t node = edges[first].from;
    while (end < edges.size() && edges[end].from == node) ++end;
    if (node == outside) continue;
    while (open_loops.back() < node) open_loops.pop_back();
    if (loop_ends[node] != kNoLoop) {
      open_loops.push_back(loop_ends[node]);
      reaching[node] = std::min(reaching[node] * kTripsPerLoop, kHottest);
    }
    float total = 0;
    for (size_t index = first; index < end; ++index) total += likelihood(index);
    const float arriving = reaching[node];
    for (size_t index = first; index < end; ++index) {
      frequency[index] = arriving * likelihood(index) / total;
      reaching[edges[index].to] += frequency[index];
    }
  }
  return frequency;
}

// Numbers the counters, and gives how many there are. An edge that cannot be counted gets one only if such
// edges form a cycle.
template <typename Edge, typename Guess>
uint32_t choose_counted_edges(std::vector<Edge>& edges, uint32_t outside, const Guess& guess_at) {
  std::vector<EdgeGuess> guesses(edges.size());
  std::ranges::transform(edges, guesses.begin(), guess_at);
  const std::vector<float> frequency = estimate_frequencies(edges, guesses, outside);
  std::vector<std::pair<float, uint32_t>> costliest_first(edges.size());
  for (uint32_t index = 0; index < edges.size(); ++index)
    costliest_first[index] = {-frequency[index] * guesses[index].cost, index};
  std::ranges::sort(costliest_first);

  std::vector<uint32_t> parent(outside + 1);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](uint32_t node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  uint32_t counters = 0;
  for (const auto& [cost, index] : costliest_first) {
    const uint32_t from = root(edges[index].from);
    const uint32_t to = root(edges[index].to);
    parent[from] = to;
    if (from == to) edges[index].counter = counters++;
  }
  return counters;
}

// How often each edge was taken. `surplus` has, for each node and the outside, what entered it by no edge,
// less what left it by none. A node with one unknown edge gives that edge's flow, until the tree is used up.
template <typename Edge>
std::vector<int64_t> edge_flows(const std::vector<Edge>& edges, std::span<const int64_t> counters,
                                std::vector<int64_t> surplus) {
  struct Unknown {
    uint32_t edges = 0;
    uint32_t sum = 0;  // Of their indexes: with one left, it names that edge.
  };
  const uint32_t outside = surplus.size() - 1;
  std::vector<Unknown> unknown(surplus.size());
  std::vector<int64_t> flows(edges.size());
  const auto settle = [&](uint32_t index, int64_t flow) {
    flows[index] = flow;
    surplus[edges[index].from] -= flow;
    surplus[edges[index].to] += flow;
  };
  const auto tally_unknown = [&](uint32_t index, int change) {
    for (const uint32_t end : {edges[index].from, edges[index].to}) {
      unknown[end].edges += change;
      unknown[end].sum += change * index;
    }
  };
  for (uint32_t index = 0; index < edges.size(); ++index) {
    const uint32_t counter = edges[index].counter;
    counter != kNoCounter ? settle(index, counters[counter]) : tally_unknown(index, 1);
  }
  for (uint32_t start = 0; start < outside; ++start) {
    for (uint32_t node = start; node != outside && unknown[node].edges == 1;) {
      const uint32_t index = unknown[node].sum;
      const Edge& edge = edges[index];
      settle(index, edge.from == node ? surplus[node] : -surplus[node]);
      tally_unknown(index, -1);
      node = edge.from == node ? edge.to : edge.from;
    }
  }
  return flows;
}

}  // namespace hotline::count
