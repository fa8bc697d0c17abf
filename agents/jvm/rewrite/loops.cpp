// Which loops count in locals, and whether ints will do.

#include <algorithm>

#include "jvm/rewrite/plan.h"

namespace hotline::jvm {
namespace {

constexpr size_t kMostLocalCounters = 8;
constexpr uint32_t kMostLoopBlocks = 64;
constexpr size_t kMostLoops = 64;

// The blocks from `first` to `last` that can get back to `first`. All other edges among them run forwards.
class Candidate {
 public:
  Candidate(const Plan& plan, uint32_t first, uint32_t last) : plan_(plan), loop_{first, last, kNone} {
    for (uint32_t block = last + 1; block-- > first;) {
      for (const Edge& edge : plan.edges_from(block)) {
        if (edge.to <= block && edge.to != first) innermost_ = false;
        if (edge.to == first || contains(edge.to)) members_ |= uint64_t{1} << (block - first);
      }
    }
  }

  bool contains(uint32_t block) const {
    return block >= loop_.first && block <= loop_.last && (members_ >> (block - loop_.first) & 1) != 0;
  }

  std::optional<Loop> accept() {
    if (!innermost_ || plan_.blocks[loop_.first].first < plan_.first_watched || !survey_edges()) return {};
    // A thread that waits inside a call when the JVM exits would lose what its locals hold.
    if (may_wait() || loop_.counters.size() > kMostLocalCounters) return {};
    const int step = step_of_tested_local();
    loop_.bounded = cannot_wrap(step);
    // So would one that spins until the exit, or until it sees a field change.
    if (step == 0 && (!has_exit_ || any_instruction(is_field_access))) return {};
    for_each_instruction([&](uint32_t index) { loop_.has_sites |= plan_.site_of[index] != kNone; });
    return loop_;
  }

 private:
  template <typename Visit>
  void for_each_instruction(Visit visit) const {
    for (uint32_t index = plan_.blocks[loop_.first].first; index < plan_.blocks[loop_.last].end; ++index) {
      if (contains(plan_.block_of[index])) visit(index);
    }
  }

  bool any_instruction(bool (*is_wanted)(uint8_t)) const {
    bool found = false;
    for_each_instruction([&](uint32_t index) { found |= is_wanted(plan_.instructions[index].opcode); });
    return found;
  }

  bool may_wait() const {
    bool found = false;
    for_each_instruction([&](uint32_t index) {
      found |= is_call(plan_.instructions[index].opcode) && !plan_.leaf_calls.contains(index);
    });
    return found;
  }

  // False unless the loop has one way in.
  bool survey_edges() {
    for (const Edge& edge : plan_.edges) {
      if (!contains(edge.to)) {
        has_exit_ |= contains(edge.from);
      } else if (contains(edge.from)) {
        if (edge.counter != kNone) loop_.counters.push_back(edge.counter);
      } else {
        if (edge.kind == EdgeKind::handler || (loop_.entry != kNone && loop_.entry != edge.to)) return false;
        loop_.entry = edge.to;
      }
    }
    return loop_.entry != kNone && !loop_.counters.empty();
  }

  bool runs_every_trip(uint32_t block) const {
    for (uint32_t earlier = loop_.first; earlier < block; ++earlier) {
      for (const Edge& edge : plan_.edges_from(earlier)) {
        if (contains(earlier) && contains(edge.to) && (edge.to > block || edge.to == loop_.first))
          return false;
      }
    }
    return true;
  }

  // How many more values an instruction leaves on the stack than it takes; nothing if we do not know.
  std::optional<int> values_gained(uint32_t index) const {
    const uint8_t op = plan_.instructions[index].opcode;
    const auto call = plan_.leaf_calls.find(index);
    if (call != plan_.leaf_calls.end() && op == kInvokevirtual && call->second.method.descriptor == "()I")
      return 0;
    if (in_range(op, kBipush, kLdcW) || op == kIload || op == kAload || op == kGetstatic) return 1;
    if (op == kArraylength || op == kGetfield) return 0;
    for (const uint8_t binary : {kIadd, kIsub, kImul, kIdiv, kIshl, kIshr, kIushr, kIaload, kAaload}) {
      if (op == binary) return -1;
    }
    return std::nullopt;
  }

  // The load of the left operand of the comparison that ends the entry block, if that is a local.
  const Instruction* tested_local() const {
    const std::span<const Instruction> block = plan_.instructions_of(loop_.entry);
    if (!in_range(block.back().opcode, kIfeq, kIfIcmple)) return nullptr;
    int wanted = block.back().opcode >= kIfIcmpeq ? 1 : 0;
    for (size_t index = block.size() - 1; index-- > 0;) {
      if (wanted == 0) return block[index].opcode == kIload ? &block[index] : nullptr;
      const std::optional<int> gained = values_gained(plan_.blocks[loop_.entry].first + index);
      if (!gained) break;
      wanted -= *gained;
    }
    return nullptr;
  }

  // 0 unless each trip tests a local and changes it once, by a constant.
  int step_of_tested_local() const {
    const Instruction* tested = tested_local();
    if (tested == nullptr || !runs_every_trip(loop_.entry)) return 0;
    int writes = 0;
    int step = 0;
    for_each_instruction([&](uint32_t index) {
      const Instruction& each = plan_.instructions[index];
      if (!each.writes_local(tested->operand)) return;
      ++writes;
      if (each.opcode == kIinc && runs_every_trip(plan_.block_of[index])) step = each.step();
    });
    return writes == 1 ? step : 0;
  }

  // Whether the test leaves the loop before the step can take the local past the end of the ints.
  bool cannot_wrap(int step) const {
    const std::span<const Edge> edges = plan_.edges_from(loop_.entry);
    if (step == 0 || contains(edges[0].to) == contains(edges[1].to)) return false;
    const uint8_t test = plan_.instructions_of(loop_.entry).back().opcode;
    // Opposite tests are neighbours, from ifeq and ifne on.
    const int stays_if = contains(edges[0].to) ? kIfeq + ((test - kIfeq) ^ 1) : test;
    return (stays_if == kIfIcmplt && step == 1) || (stays_if == kIfIcmpgt && step == -1) ||
           ((stays_if == kIfge || stays_if == kIfgt) && step < 0);
  }

  const Plan& plan_;
  Loop loop_;
  uint64_t members_ = 0;
  bool innermost_ = true;
  bool has_exit_ = false;
};

}  // namespace

void find_loops(Plan& plan) {
  // A loop's own way into the handler of a synchronized block would make the JIT's graph irreducible.
  if (std::ranges::count(plan.instructions, kMonitorenter, &Instruction::opcode) > 0) return;
  uint32_t free_below = plan.outside();
  // Backwards, so that the first edge back to a block is the last in the code.
  for (auto edge = plan.edges.rbegin(); edge != plan.edges.rend() && plan.loops.size() < kMostLoops; ++edge) {
    if (edge->from >= free_below || edge->to > edge->from || edge->from - edge->to >= kMostLoopBlocks)
      continue;
    Candidate candidate(plan, edge->to, edge->from);
    std::optional<Loop> loop = candidate.accept();
    if (!loop) continue;
    for (uint32_t block = loop->first; block <= loop->last; ++block) {
      if (candidate.contains(block)) plan.blocks[block].loop = plan.loops.size();
    }
    free_below = loop->first;
    plan.loops.push_back(std::move(*loop));
  }
}

}  // namespace hotline::jvm
