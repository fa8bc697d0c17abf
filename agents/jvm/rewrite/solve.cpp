#include "jvm/rewrite/solve.h"

namespace hotline::jvm {

MethodCounts solve(const Plan& plan, std::span<const int64_t> counters,
                   std::span<const FrameProgress> unfinished) {
  std::vector<int64_t> surplus(plan.outside() + 1);
  // Each instruction's count, less that of the one before it in its block.
  MethodCounts counts{.instructions = std::vector<int64_t>(plan.instructions.size())};
  std::vector<int64_t> left_at(plan.instructions.size());
  const auto leave = [&](uint32_t block, uint32_t next_instruction, int64_t times) {
    surplus[block] -= times;
    if (next_instruction > plan.blocks[block].first) left_at[next_instruction - 1] += times;
    if (next_instruction < plan.blocks[block].end) counts.instructions[next_instruction] -= times;
  };
  for (uint32_t index = 0; index < plan.site_of.size(); ++index) {
    if (plan.site_of[index] == kNone) continue;
    leave(plan.block_of[index], index + 1, counters[plan.edge_counters + plan.site_of[index]]);
  }
  for (const FrameProgress& place : unfinished) {
    if (place.block != kNone) leave(place.block, plan.blocks[place.block].first + place.executed, 1);
  }

  const std::vector<int64_t> flows = count::edge_flows(plan.edges, counters, std::move(surplus));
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
  for (const auto& [index, call] : plan.leaf_calls) {
    if (call.is_to_twin) counts.returns.emplace_back(call.leaf, counts.instructions[index] - left_at[index]);
  }
  return counts;
}

}  // namespace hotline::jvm
