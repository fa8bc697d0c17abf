#include "formats/counts/python/plan.h"

#include "base/byte_reader.h"

namespace hotline::count {
namespace {

using Flow = PythonDialect::Flow;
using PlannedInstruction = PythonPlan::Instruction;

class PythonPlanner {
 public:
  explicit PythonPlanner(PythonPlan& plan) : plan_(plan), dialect_(plan.dialect), all_(plan.instructions) {}

  void decode(Bytes code) {
    constexpr size_t kMostUnits = 1 << 26;
    constexpr uint8_t kMostPrefixes = 3;
    if (code.size() / 2 > kMostUnits) fail("it is too long");
    index_at_.assign(code.size() / 2 + 1, kNone);
    all_.reserve(code.size() / 4);
    PlannedInstruction next;
    for (uint32_t unit = 0; unit < code.size() / 2; ++unit) {
      const uint8_t opcode = code[2 * unit];
      if (opcode == 0) {
        if (all_.empty() || next.prefixes != 0 || ++all_.back().caches == 0) fail("a cache is out of place");
        continue;
      }
      next.argument = next.argument << 8 | code[2 * unit + 1];
      if (opcode == dialect_.extended_arg) {
        if (++next.prefixes > kMostPrefixes) fail("an argument is too long");
        continue;
      }
      next.opcode = opcode;
      next.old_prefixes = next.prefixes;
      next.old_start = unit - next.prefixes;
      next.stays_first = stays_first(opcode);
      index_at_[next.old_start] = all_.size();
      all_.push_back(std::exchange(next, {}));
    }
    if (next.prefixes != 0) fail("it ends within an instruction");
    index_at_.back() = all_.size();
    // From 3.15 a generator expression has a RESUME before it becomes a generator, and one after.
    auto start = std::ranges::find(all_, dialect_.return_generator, &PlannedInstruction::opcode);
    if (start == all_.end()) start = all_.begin();
    first_ =
        std::ranges::find(start, all_.end(), dialect_.resume, &PlannedInstruction::opcode) - all_.begin();
    if (first_ == all_.size()) fail("it has no RESUME");
    begins_block_.resize(all_.size() + 1);
    begins_block_[first_] = true;
  }

  void find_targets() {
    for (uint32_t index = 0; index < all_.size(); ++index) {
      PlannedInstruction& each = all_[index];
      const auto [flow, is_backward, is_first] = dialect_.opcodes[each.opcode];
      if (flow != Flow::next && flow != Flow::points_at) begins_block_[index + 1] = true;
      if (flow != Flow::branch && flow != Flow::jump && flow != Flow::points_at) continue;
      const uint64_t end = each.old_start + each.prefixes + 1 + each.caches;
      each.target = target_at(is_backward ? end - each.argument : end + each.argument);
    }
  }

  // The format is in Objects/exception_handling_notes.txt, later InternalDocs/exception_handling.md.
  void read_handlers(Bytes table) {
    ByteReader in(table);
    const auto number = [&] {
      uint32_t value = 0;
      for (uint8_t byte = 0x40; (byte & 0x40) != 0;) {
        byte = in.u8();
        value = value << 6 | (byte & 0x3f);
      }
      return value;
    };
    for (uint32_t covered = 0; !in.at_end();) {
      const uint64_t start = number();
      const uint32_t first = index_at(start);
      const uint32_t end = index_at(start + number());
      if (first < std::exchange(covered, end)) fail("its handlers are out of order");
      const PythonPlan::Handler handler{target_at(number()), number()};
      // One handler has many ranges, which lie near one another.
      const auto same = std::find(plan_.handlers.rbegin(), plan_.handlers.rend(), handler);
      const uint32_t place =
          same == plan_.handlers.rend() ? plan_.handlers.size() : plan_.handlers.rend() - same - 1;
      if (place == plan_.handlers.size()) plan_.handlers.push_back(handler);
      for (uint32_t index = first; index < end; ++index) all_[index].handler = place;
    }
  }

  void number_nodes() {
    uint32_t node = 0;
    for (uint32_t index = first_; index < all_.size(); ++index) {
      if (begins_block_[index] && index != first_) node = (node | 1) + 1;
      if (!all_[index].stays_first) node |= 1;
      all_[index].node = node;
    }
    plan_.outside = (node | 1) + 1;
  }

  void connect() {
    std::vector<PythonPlan::Edge>& edges = plan_.edges;
    edges.reserve(2 * plan_.outside + plan_.handlers.size());
    edges.push_back({plan_.outside, 0});
    // What only handlers reach is rare, and its jumps back into the rest are no loops.
    std::vector<bool> is_usual(plan_.outside + 1);
    is_usual[0] = true;
    for (uint32_t first = first_, end = first + 1; first < all_.size(); first = end++) {
      while (end < all_.size() && !begins_block_[end]) ++end;
      const uint32_t head = head_of(first);
      const auto add = [&](uint32_t to, uint32_t before, bool is_rare) {
        edges.push_back({head + 1, to, before, is_rare || !is_usual[head]});
        if (is_usual[head]) is_usual[to] = true;
      };
      uint32_t body = first;
      while (body < end && all_[body].node == head) ++body;
      edges.push_back({head, head + 1, body < end ? body : kNone});

      const PlannedInstruction& last = all_[end - 1];
      const Flow flow = dialect_.opcodes[last.opcode].flow;
      if (flow == Flow::leave || flow == Flow::suspend) add(plan_.outside, kNone, flow == Flow::suspend);
      if (flow == Flow::branch || flow == Flow::jump) add(head_of(last.target), kNone, false);
      if (flow == Flow::leave || flow == Flow::jump) continue;
      if (end == all_.size()) fail("it runs past its end");
      const bool is_glued =
          flow == Flow::suspend || (all_[end].stays_first && all_[end].opcode != dialect_.send);
      add(head_of(end), is_glued ? kNone : end, false);
    }
    for (const PythonPlan::Handler& handler : plan_.handlers)
      edges.push_back({plan_.outside, head_of(handler.target)});
    // 3.11's throw() itself ends a `yield from`.
    for (const PlannedInstruction& each : all_) {
      if (dialect_.minor == 11 && each.opcode == dialect_.send)
        edges.push_back({plan_.outside, head_of(each.target)});
    }
  }

  void place_counters() {
    plan_.counters = choose_counted_edges(plan_.edges, plan_.outside, [](const PythonPlan::Edge& edge) {
      return EdgeGuess{edge.is_rare, edge.before == kNone ? kCannotCount : 1};
    });
    for (const PythonPlan::Edge& edge : plan_.edges) {
      if (edge.counter == kNoCounter) continue;
      if (edge.before == kNone) fail("there is no place for a counter");
      PlannedInstruction& each = all_[edge.before];
      (edge.from % 2 == 0 ? each.block_counter : each.fall_counter) = edge.counter;
      each.repeats_send = dialect_.minor == 11 && all_[edge.before - 1].opcode == dialect_.send;
    }
  }

  // A jump that grows moves all that follows it.
  void lay_out() {
    const auto size_of = [&](uint32_t counter) {
      return counter == kNoCounter ? 0 : 3 + prefixes_for(plan_.first_constant + counter);
    };
    for (bool grew = true; std::exchange(grew, false);) {
      uint32_t unit = 0;
      for (PlannedInstruction& each : all_) {
        each.begin = unit;
        each.label = each.begin + size_of(each.fall_counter);
        each.start = each.label + size_of(each.block_counter) + (each.repeats_send ? 1 : 0);
        unit = each.end();
      }
      for (PlannedInstruction& each : all_) {
        if (each.target == kNone) continue;
        const uint32_t label = all_[each.target].label;
        each.argument = dialect_.opcodes[each.opcode].is_backward ? each.end() - label : label - each.end();
        if (prefixes_for(each.argument) <= each.prefixes) continue;
        ++each.prefixes;
        grew = true;
      }
    }
  }

 private:
  static constexpr uint32_t kNone = PythonPlan::kNone;

  // FOR_ITER jumps past END_FOR, and in 3.13 past the POP_TOP after it.
  bool stays_first(uint8_t opcode) const {
    const uint8_t before = all_.empty() ? dialect_.nop : all_.back().opcode;
    return dialect_.opcodes[opcode].stays_first ||
           ((opcode == dialect_.pop_top || opcode == dialect_.pop_iter) && before == dialect_.end_for);
  }

  uint32_t index_at(uint64_t unit) const {
    if (unit >= index_at_.size() || index_at_[unit] == kNone) fail("it points between its instructions");
    return index_at_[unit];
  }

  uint32_t target_at(uint64_t unit) {
    const uint32_t index = index_at(unit);
    if (index <= first_ || index == all_.size()) fail("it jumps out of its body");
    begins_block_[index] = true;
    return index;
  }

  uint32_t head_of(uint32_t instruction) const { return all_[instruction].node & ~1U; }

  PythonPlan& plan_;
  const PythonDialect& dialect_;
  std::vector<PlannedInstruction>& all_;
  std::vector<uint32_t> index_at_;  // By old unit.
  std::vector<bool> begins_block_;
  uint32_t first_ = 0;
};

template <typename Member>
uint32_t last_not_after(const std::vector<PlannedInstruction>& all, uint32_t unit, Member member) {
  return std::ranges::upper_bound(all, unit, {}, member) - all.begin() - 1;
}

}  // namespace

PythonPlan::PythonPlan(const PythonDialect& dialect, Bytes code, Bytes exception_table,
                       uint32_t first_constant)
    : dialect(dialect), first_constant(first_constant) {
  PythonPlanner planner(*this);
  planner.decode(code);
  planner.find_targets();
  planner.read_handlers(exception_table);
  planner.number_nodes();
  planner.connect();
  planner.place_counters();
  planner.lay_out();
}

uint32_t PythonPlan::instruction_at(uint32_t unit) const {
  return last_not_after(instructions, unit, &Instruction::begin);
}

uint32_t PythonPlan::old_unit(uint32_t unit) const {
  const Instruction& each = instructions[instruction_at(unit)];
  const uint32_t own = each.start + each.prefixes;
  return unit < own ? each.old_start
                    : each.old_start + each.old_prefixes + std::min<uint32_t>(unit - own, each.caches);
}

uint32_t PythonPlan::new_unit(uint32_t old_unit) const {
  const Instruction& each = instructions[last_not_after(instructions, old_unit, &Instruction::old_start)];
  const uint32_t own = each.old_start + each.old_prefixes;
  return old_unit < own ? each.start
                        : each.start + each.prefixes + std::min<uint32_t>(old_unit - own, each.caches);
}

}  // namespace hotline::count
