#pragma once

#include <map>

#include "formats/counts/flow.h"
#include "jvm/rewrite/leaves.h"
#include "jvm/rewrite/stack_map.h"

// Where one method's counters go.
//
// They go by flow.h, whose rule is that what flows into a block flows out of it. An exception breaks that
// rule, and each instruction that can throw, a "site", mends it in one of two ways:
//
//   watched  It first notes its number in a local. Every handler, and one of ours around the whole
//            method, adds one to that site's counter. The JIT makes this free until something throws.
//   open     It ends its block, which gains an edge to the outside that is always in the tree.

namespace hotline::jvm {

enum class EdgeKind : uint8_t {
  entry,    // From the outside to the first block.
  fall,     // To the next block; from the outside after a jsr.
  jump,     // A goto or a jsr.
  branch,   // A conditional branch when taken, or a switch.
  exit,     // A return or a ret.
  handler,  // From the outside.
  start,    // From the outside, whichever way the block was reached.
  escape,   // To the outside from an open site. It cannot be counted.
};

struct Edge {
  uint32_t from = 0;
  uint32_t to = 0;
  EdgeKind kind{};
  uint32_t counter = count::kNoCounter;
};

struct Block {
  uint32_t first = 0;  // Instructions.
  uint32_t end = 0;
  uint32_t first_out = 0;  // Edges.
  uint32_t end_out = 0;
  uint32_t frame = kNone;
  uint32_t loop = kNone;
  // The block that ends with the test, if this is an arm of a choice or where its arms join.
  //
  // A choice, as in `a < b ? a : b`, is a branch that the JIT may turn into a conditional move, unless an arm
  // writes to memory. So its first arm only sets a local, which is added to the counter at the join.
  uint32_t choice = kNone;
};

// An innermost loop without calls. It counts in locals, which the JIT keeps in registers or derives
// from the loop's own variable, and adds them to the counters when it is left.
struct Loop {
  uint32_t first = 0;  // Blocks, of which some between these may be outside the loop.
  uint32_t last = 0;
  uint32_t entry = 0;
  bool bounded = false;  // It cannot run 2^32 times, so that an int will do.
  bool has_sites = false;
  std::vector<uint32_t> counters;
};

struct LeafCall {
  uint32_t leaf = 0;
  java::MemberReference method;
  bool is_to_twin = false;
};

struct Twins {
  bool exist = false;
  uint32_t is_of_leaf = kNone;  // If the plan is for one.
};

struct Plan {
  java::Code code;
  Instructions instructions;
  StackMap stack_map;
  bool has_frames = false;
  // The code changes the current thread. Each block is counted by itself, in the thread of the moment.
  bool moves_threads = false;
  Twins twins;
  // Sites before this instruction are open.
  uint32_t first_watched = 0;
  // The entry is counted after this many instructions: those up to a constructor's call of Object(). That
  // fails only when the stack overflows, and then it is as if this call had.
  uint32_t entry_after = 0;

  std::vector<Block> blocks;
  std::vector<Edge> edges;
  std::vector<Loop> loops;
  // For each instruction.
  std::vector<uint32_t> block_of;
  std::vector<uint32_t> site_of;            // Among the watched sites, or kNone.
  std::map<uint32_t, LeafCall> leaf_calls;  // By instruction.

  // The sites' counters follow those of the edges.
  uint32_t edge_counters = 0;
  uint32_t sites = 0;

  uint32_t outside() const { return blocks.size(); }
  // The entry has a counter, but it is the solver that sets it.
  bool derives_entry() const {
    return twins.is_of_leaf != kNone && code.handlers.empty() && first_watched == 0;
  }
  uint32_t counters() const { return edge_counters + sites; }
  uint32_t loop_of(uint32_t block) const { return block == outside() ? kNone : blocks[block].loop; }
  uint32_t choice_of(uint32_t block) const { return block >= outside() ? kNone : blocks[block].choice; }
  uint32_t block_at(int64_t offset) const { return block_of[instructions.index_at(offset)]; }
  std::span<const Edge> edges_from(uint32_t block) const {
    return {edges.data() + blocks[block].first_out, edges.data() + blocks[block].end_out};
  }
  std::span<const Instruction> instructions_of(uint32_t block) const {
    return {instructions.data() + blocks[block].first, instructions.data() + blocks[block].end};
  }
};

// The same class always gives the same plan, so none need be kept. Throws an Error with the reason
// if the method cannot be counted.
Plan make_plan(const java::ClassFile& file, const java::Member& method, java::Code code, Twins twins = {});

// The steps of make_plan(), in order.
std::vector<bool> find_sites(const java::ClassFile& file, const java::Member& method, const Plan& plan);
uint32_t first_watchable(const java::ClassFile& file, const java::Member& method, const Plan& plan);
uint32_t before_entry(const java::ClassFile& file, const Plan& plan, const std::vector<bool>& sites);
void find_choices(Plan& plan, bool returns_boolean);
void find_loops(Plan& plan);
void drop_choices_at_loops(Plan& plan);

}  // namespace hotline::jvm
