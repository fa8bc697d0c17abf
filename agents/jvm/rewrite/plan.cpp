#include "jvm/rewrite/plan.h"

#include <algorithm>

#include "base/error.h"

namespace hotline::jvm {
namespace {

constexpr size_t kMostHandlers = 4096;

bool changes_current_thread(std::string_view class_name) {
  return class_name.starts_with("java/lang/VirtualThread") ||
         class_name.starts_with("jdk/internal/vm/Continuation");
}

// Distinct, and in order.
std::vector<int64_t> targets_of(const Instruction& instruction) {
  if (!is_switch(instruction.opcode)) return {branch_target(instruction)};
  std::vector<int64_t> targets = read_switch(instruction).targets;
  std::ranges::sort(targets);
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
  return targets;
}

// The instructions that begin blocks. Also finds out whether each target has its frame.
std::vector<bool> find_leaders(Plan& plan) {
  const Instructions& instructions = plan.instructions;
  std::vector<bool> framed(instructions.size() + 1);
  for (const StackFrame& frame : plan.stack_map.frames) framed[instructions.index_at(frame.offset)] = true;
  std::vector<bool> leaders = framed;
  const auto add_target = [&](int64_t offset) {
    const uint32_t index = instructions.index_at(offset);
    leaders[index] = true;
    if (!framed[index]) plan.has_frames = false;
  };
  leaders[0] = true;
  for (uint32_t index = 0; index < instructions.size(); ++index) {
    const uint8_t op = instructions[index].opcode;
    if (is_branch(op)) std::ranges::for_each(targets_of(instructions[index]), add_target);
    if (is_branch(op) || !continues(op)) leaders[index + 1] = true;
    if (is_jsr(op)) plan.has_frames = false;
  }
  for (const java::ExceptionHandler& each : plan.code.handlers) {
    if (instructions.index_at(each.start) >= instructions.index_at(each.end, true))
      fail("a handler covers nothing");
    add_target(each.handler);
  }
  return leaders;
}

void cut_into_blocks(Plan& plan, const std::vector<bool>& leaders) {
  plan.blocks.clear();
  plan.block_of.resize(plan.instructions.size());
  for (uint32_t index = 0; index < plan.instructions.size(); ++index) {
    if (leaders[index]) plan.blocks.push_back({.first = index});
    plan.blocks.back().end = index + 1;
    plan.block_of[index] = plan.blocks.size() - 1;
  }
}

void add_edges_from(Plan& plan, uint32_t block, bool ends_open) {
  const Instruction& last = plan.instructions_of(block).back();
  const auto add = [&](uint32_t to, EdgeKind kind) { plan.edges.push_back({block, to, kind}); };
  if (ends_open) add(plan.outside(), EdgeKind::escape);
  if (is_exit(last.opcode)) add(plan.outside(), EdgeKind::exit);
  if (continues(last.opcode) && !is_jsr(last.opcode)) add(block + 1, EdgeKind::fall);
  if (!is_branch(last.opcode)) return;
  for (const int64_t target : targets_of(last)) {
    add(plan.block_at(target), is_jump(last.opcode) ? EdgeKind::jump : EdgeKind::branch);
  }
}

void connect(Plan& plan, const std::vector<bool>& sites) {
  plan.edges.push_back({plan.outside(), 0, EdgeKind::entry});
  for (uint32_t index = 0; index < plan.blocks.size(); ++index) {
    Block& block = plan.blocks[index];
    block.first_out = plan.edges.size();
    add_edges_from(plan, index, sites[block.end - 1] && block.end <= plan.first_watched);
    block.end_out = plan.edges.size();
    if (is_jsr(plan.instructions[block.end - 1].opcode)) {
      plan.edges.push_back({plan.outside(), index + 1, EdgeKind::fall});
    }
  }
  std::vector<bool> connected(plan.blocks.size());
  for (const java::ExceptionHandler& each : plan.code.handlers) {
    const uint32_t block = plan.block_at(each.handler);
    if (!connected[block]) plan.edges.push_back({plan.outside(), block, EdgeKind::handler});
    connected[block] = true;
  }
}

void connect_to_outside_only(Plan& plan) {
  plan.edges.push_back({plan.outside(), plan.outside(), EdgeKind::entry});
  for (uint32_t block = 0; block < plan.blocks.size(); ++block) {
    plan.edges.push_back({plan.outside(), block, EdgeKind::start});
    plan.edges.push_back({block, plan.outside(), EdgeKind::escape});
  }
}

void find_leaf_calls(const java::ClassFile& file, Plan& plan) {
  for (uint32_t index = plan.first_watched; index < plan.instructions.size(); ++index) {
    const Instruction& each = plan.instructions[index];
    if (each.opcode != kInvokevirtual && each.opcode != kInvokestatic) continue;
    const java::MemberReference method = file.member(each.operand);
    const uint32_t leaf = leaf_named(method);
    const bool is_solved_later = plan.twins.is_of_leaf == kNone || leaf > plan.twins.is_of_leaf;
    if (leaf != kNone) plan.leaf_calls[index] = {leaf, method, plan.twins.exist && is_solved_later};
  }
}

// Among equals, count at the entry, and not where a counter needs a detour. Early is better than late, when
// a call may have taken the counters out of their register.
float cost_at(const Plan& plan, const Edge& edge) {
  constexpr float kLateness = 0.05;
  if (const uint32_t head = plan.choice_of(edge.to); head != kNone && edge.to != head + 1)
    return count::kCannotCount;
  if (plan.derives_entry()) {
    // A leaf's usual path takes no branch.
    return edge.kind == EdgeKind::entry    ? 0
           : edge.kind == EdgeKind::exit   ? count::kCannotCount
           : edge.kind == EdgeKind::branch ? 0.1F
                                           : 1;
  }
  if (edge.kind == EdgeKind::entry) return 0.9F;
  return (edge.kind == EdgeKind::branch ? 1.1F : 1) +
         kLateness * static_cast<float>(edge.from) / static_cast<float>(plan.outside());
}

count::EdgeGuess guess_at(const Plan& plan, const Edge& edge) {
  if (edge.kind == EdgeKind::escape) return {.is_rare = true, .cost = count::kCannotCount};
  return {.is_rare = edge.to != plan.outside() && plan.instructions_of(edge.to).back().opcode == kAthrow,
          .cost = cost_at(plan, edge)};
}

static_assert(kNone == count::kNoCounter);

}  // namespace

Plan make_plan(const java::ClassFile& file, const java::Member& method, java::Code code, Twins twins) {
  constexpr int kFirstVerifiedByFrames = 50;
  if (code.handlers.size() > kMostHandlers) fail("it has more than {} exception handlers", kMostHandlers);
  Plan plan{.instructions = Instructions(code.instructions),
            .stack_map = read_stack_map(file, method, code),
            .has_frames = file.major_version() >= kFirstVerifiedByFrames,
            .moves_threads = changes_current_thread(file.name()),
            .twins = twins};
  plan.code = std::move(code);

  std::vector<bool> leaders = find_leaders(plan);
  cut_into_blocks(plan, leaders);
  std::vector<bool> sites = find_sites(file, method, plan);
  plan.first_watched = first_watchable(file, method, plan);
  plan.entry_after = before_entry(file, plan, sites);
  if (plan.entry_after > 0) sites[plan.entry_after - 1] = false;
  find_leaf_calls(file, plan);
  plan.site_of.assign(sites.size(), kNone);
  for (uint32_t index = 0; index < sites.size(); ++index) {
    if (sites[index] && index < plan.first_watched) leaders[index + 1] = true;
    if (sites[index] && index >= plan.first_watched) plan.site_of[index] = plan.sites++;
  }
  if (plan.first_watched > 0) cut_into_blocks(plan, leaders);
  for (uint32_t frame = 0; frame < plan.stack_map.frames.size(); ++frame) {
    plan.blocks[plan.block_at(plan.stack_map.frames[frame].offset)].frame = frame;
  }

  plan.moves_threads ? connect_to_outside_only(plan) : connect(plan, sites);
  if (!plan.moves_threads) find_choices(plan, method.descriptor.ends_with(")Z"));
  plan.edge_counters = count::choose_counted_edges(plan.edges, plan.outside(),
                                                   [&](const Edge& edge) { return guess_at(plan, edge); });
  find_loops(plan);
  drop_choices_at_loops(plan);
  return plan;
}

}  // namespace hotline::jvm
