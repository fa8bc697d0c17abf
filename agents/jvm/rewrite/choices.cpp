// Which branches only choose a value.

#include <algorithm>

#include "jvm/rewrite/plan.h"

namespace hotline::jvm {
namespace {

constexpr size_t kLongestArm = 5;

bool is_cheap(const Instruction& instruction) {
  const uint8_t op = instruction.opcode;
  return in_range(op, kAconstNull, kSipush) || in_range(op, kIload, kAload) ||
         in_range(op, kIstore, kAstore) || in_range(op, kIadd, kLmul) || in_range(op, kIneg, kI2l) ||
         op == kGoto;
}

}  // namespace

void find_choices(Plan& plan, bool returns_boolean) {
  std::vector<uint32_t> ways_in(plan.outside() + 1);
  for (const Edge& edge : plan.edges) ++ways_in[edge.to];
  const auto is_arm = [&](uint32_t block, uint32_t join) {
    const std::span<const Instruction> code = plan.instructions_of(block);
    return ways_in[block] == 1 && code.size() <= kLongestArm && std::ranges::all_of(code, is_cheap) &&
           plan.edges_from(block).front().to == join;
  };
  for (uint32_t head = 0; head + 2 < plan.outside(); ++head) {
    if (!is_conditional(plan.instructions_of(head).back().opcode) ||
        plan.edges_from(head).back().to != head + 2)
      continue;
    const uint32_t join = is_arm(head + 1, head + 2) ? head + 2 : head + 3;
    if (join == plan.outside() || ways_in[join] != 2) continue;
    if (join == head + 3 && !(is_arm(head + 1, join) && is_arm(head + 2, join))) continue;
    // Its caller branches on it at once.
    if (returns_boolean && plan.instructions_of(join).front().opcode == kIreturn) continue;
    for (uint32_t block = head + 1; block <= join; ++block) plan.blocks[block].choice = head;
  }
}

void drop_choices_at_loops(Plan& plan) {
  for (uint32_t block = 0; block < plan.outside(); ++block) {
    const uint32_t head = plan.blocks[block].choice;
    if (head == kNone || (plan.loop_of(head) == kNone && plan.loop_of(block) == kNone)) continue;
    for (uint32_t each = head + 1; each < plan.outside() && plan.blocks[each].choice == head; ++each)
      plan.blocks[each].choice = kNone;
  }
}

}  // namespace hotline::jvm
