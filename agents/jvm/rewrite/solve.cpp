#include "jvm/rewrite/solve.h"

namespace hotline::jvm {
namespace {

struct Node {
  int64_t surplus = 0;  // What is known to flow in, less what is known to flow out.
  uint32_t unknown_edges = 0;
  uint32_t unknown_sum = 0;  // Of their indexes: with one left, it names that edge.
};

// A block with one unknown edge gives that edge's flow, until the tree is used up.
std::vector<int64_t> edge_flows(const Plan& plan, std::span<const int64_t> counters,
                                std::vector<Node> nodes) {
  std::vector<int64_t> flows(plan.edges.size());
  const auto settle = [&](uint32_t index, int64_t flow) {
    flows[index] = flow;
    nodes[plan.edges[index].from].surplus -= flow;
    nodes[plan.edges[index].to].surplus += flow;
  };
  const auto tally_unknown = [&](uint32_t index, int change) {
    for (const uint32_t end : {plan.edges[index].from, plan.edges[index].to}) {
      nodes[end].unknown_edges += change;
      nodes[end].unknown_sum += change * index;
    }
  };
  for (uint32_t index = 0; index < plan.edges.size(); ++index) {
    const uint32_t counter = plan.edges[index].counter;
    counter != kNone ? settle(index, counters[counter]) : tally_unknown(index, 1);
  }
  for (uint32_t start = 0; start < plan.outside(); ++start) {
    for (uint32_t block = start; block != plan.outside() && nodes[block].unknown_edges == 1;) {
      const uint32_t index = nodes[block].unknown_sum;
      const Edge& edge = plan.edges[index];
      settle(index, edge.from == block ? nodes[block].surplus : -nodes[block].surplus);
      tally_unknown(index, -1);
      block = edge.from == block ? edge.to : edge.from;
    }
  }
  return flows;
}

}  // namespace

MethodCounts solve(const Plan& plan, std::span<const int64_t> counters,
                   std::span<const FrameProgress> unfinished) {
  std::vector<Node> nodes(plan.outside() + 1);
  // Each instruction's count, less that of the one before it in its block.
  MethodCounts counts{.instructions = std::vector<int64_t>(plan.instructions.size())};
  const auto leave = [&](uint32_t block, uint32_t next_instruction, int64_t times) {
    nodes[block].surplus -= times;
    if (next_instruction < plan.blocks[block].end) counts.instructions[next_instruction] -= times;
  };
  for (uint32_t index = 0; index < plan.site_of.size(); ++index) {
    if (plan.site_of[index] == kNone) continue;
    leave(plan.block_of[index], index + 1, counters[plan.edge_counters + plan.site_of[index]]);
  }
  for (const FrameProgress& place : unfinished) {
    if (place.block != kNone) leave(place.block, plan.blocks[place.block].first + place.executed, 1);
  }

  const std::vector<int64_t> flows = edge_flows(plan, counters, std::move(nodes));
  counts.calls = std::max<int64_t>(flows[0], 0);
  for (uint32_t index = 0; index < flows.size(); ++index) {
    const Edge& edge = plan.edges[index];
    if (edge.to != plan.outside()) counts.instructions[plan.blocks[edge.to].first] += flows[index];
    if (flows[index] < 0) counts.consistent = false;
  }
  for (const Block& block : plan.blocks) {
    int64_t running = 0;
    for (uint32_t index = block.first; index < block.end; ++index) {
      running += counts.instructions[index];
      counts.instructions[index] = std::max<int64_t>(running, 0);
      if (running < 0) counts.consistent = false;
    }
  }
  return counts;
}

}  // namespace hotline::jvm
