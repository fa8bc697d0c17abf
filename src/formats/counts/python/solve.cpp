#include "formats/counts/python/solve.h"

namespace hotline::count {
namespace {

// These have their edge to the outside already.
bool can_depart_from(const PythonDialect& dialect, uint8_t opcode) {
  const PythonDialect::Flow flow = dialect.opcodes[opcode].flow;
  return flow != PythonDialect::Flow::leave && flow != PythonDialect::Flow::suspend;
}

// Tracers are not told of RESUME. END_FOR, and its POP_TOP in 3.13, are there to be jumped over.
bool is_traced(const PythonPlan& plan, uint32_t index) {
  const PythonDialect& dialect = plan.dialect;
  const uint8_t opcode = plan.instructions[index].opcode;
  return opcode != dialect.resume && opcode != dialect.end_for &&
         (dialect.minor != 13 || plan.instructions[index - 1].opcode != dialect.end_for);
}

}  // namespace

PythonCounts solve_python(const PythonPlan& plan, std::span<const int64_t> counters,
                          std::span<const int64_t> departures) {
  const std::vector<PythonPlan::Instruction>& all = plan.instructions;
  std::vector<int64_t> surplus(plan.outside + 1);
  // How many frames came into each instruction's node, and left just before the instruction.
  std::vector<int64_t> left_before(all.size() + 1);
  for (uint32_t unit = 0; unit < departures.size(); ++unit) {
    if (departures[unit] == 0) continue;
    uint32_t index = plan.instruction_at(unit);
    const uint32_t node = all[index].node;
    if (node == PythonPlan::kNone) continue;
    if (unit >= all[index].start) {
      // Once specialised, 3.11's PRECALL does the work of the CALL after it.
      if (all[index].opcode == plan.dialect.precall) ++index;
      if (!can_depart_from(plan.dialect, all[index].opcode)) continue;
      ++index;
    }
    surplus[node] -= departures[unit];
    if (index < all.size() && all[index].node == node) left_before[index] += departures[unit];
  }

  const std::vector<int64_t> flows = edge_flows(plan.edges, counters, std::move(surplus));
  std::vector<int64_t> arrivals(plan.outside + 1);
  for (size_t index = 0; index < flows.size(); ++index) arrivals[plan.edges[index].to] += flows[index];
  PythonCounts counts{static_cast<uint64_t>(std::max<int64_t>(flows[0], 0)),
                      std::vector<uint64_t>(all.size())};
  for (uint32_t index = 0; index < all.size(); ++index) {
    if (all[index].node == PythonPlan::kNone) continue;
    const int64_t times = arrivals[all[index].node] -= left_before[index];
    if (times < 0) counts.consistent = false;
    if (times > 0 && is_traced(plan, index)) counts.instructions[index] = times;
  }
  return counts;
}

}  // namespace hotline::count
