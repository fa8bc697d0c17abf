// Each exception first goes to a stub at the end of the code, which counts where it came from and raises it
// again. The stub is covered by the handler that the exception would have gone to. RERAISE puts the frame's
// position back and adds nothing to the traceback, so none of this shows.

#include "python/rewrite.h"

namespace hotline::pycount {
namespace {

using count::PythonDialect;
using count::PythonPlan;

class CodeWriter {
 public:
  CodeWriter(const PythonPlan& plan, Rewritten& out) : plan_(plan), dialect_(plan.dialect), out_(out) {}

  void write_body() {
    out_.code.resize(size_t{2} * (plan_.units() + stub_size() * (plan_.handlers.size() + 1)));
    next_ = out_.code.data();
    const PythonPlan::Instruction* before = nullptr;
    for (const PythonPlan::Instruction& each : plan_.instructions) {
      write_counter(each.fall_counter);
      write_counter(each.block_counter);
      if (each.repeats_send) write(dialect_.nop, plan_.instructions[before->target].label - each.start);
      // The VM sometimes looks a handler up by the unit before an instruction, so counters take the handler
      // of what they follow.
      if (needs_stub(each)) {
        cover(each.start, {stub_for(each.handler), depth_of(each.handler) | kWithLasti});
      } else {
        cover(each.start, own_handler(each.handler));
      }
      write(each.opcode, each.argument, each.prefixes);
      next_ += size_t{2} * each.caches;
      before = &each;
    }
  }

  void write_stubs() {
    for (uint32_t handler = 0; handler <= plan_.handlers.size(); ++handler) {
      cover(unit(), own_handler(handler));
      write(dialect_.copy, 2);
      write(dialect_.load_const, original());
      write(dialect_.contains_op, 0);
      next_ += size_t{2} * dialect_.table[dialect_.contains_op].caches;
      write(dialect_.pop_top, 0);
      write(dialect_.reraise, 1);
    }
    cover(unit(), {});
  }

 private:
  static constexpr uint32_t kWithLasti = 1;

  struct Cover {
    uint32_t target = PythonPlan::kNone;
    uint32_t depth_and_lasti = 0;
    bool operator==(const Cover&) const = default;
  };

  uint32_t unit() const { return (next_ - out_.code.data()) / 2; }
  uint32_t original() const { return plan_.first_constant + plan_.counters; }
  uint32_t stub_size() const {
    return 5 + count::prefixes_for(original()) + dialect_.table[dialect_.contains_op].caches;
  }
  bool exists(uint32_t handler) const { return handler < plan_.handlers.size(); }
  uint32_t depth_of(uint32_t handler) const {
    return exists(handler) ? plan_.handlers[handler].depth_and_lasti : 0;
  }
  // The last is for code without a handler.
  uint32_t stub_for(uint32_t handler) const {
    return plan_.units() + stub_size() * std::min<uint32_t>(handler, plan_.handlers.size());
  }
  Cover own_handler(uint32_t handler) const {
    return exists(handler)
               ? Cover{plan_.instructions[plan_.handlers[handler].target].label, depth_of(handler)}
               : Cover{};
  }

  // After RERAISE, or a throw into a suspended frame, the position is another instruction's. 3.11 throws
  // at the jump that ends a `yield from`.
  bool needs_stub(const PythonPlan::Instruction& each) const {
    return each.node != PythonPlan::kNone && each.opcode != dialect_.reraise &&
           each.opcode != dialect_.jump_without_interrupt &&
           dialect_.opcodes[each.opcode].flow != PythonDialect::Flow::suspend;
  }

  void write(uint8_t opcode, uint32_t argument) { write(opcode, argument, count::prefixes_for(argument)); }
  void write(uint8_t opcode, uint32_t argument, int prefixes) {
    for (; prefixes >= 0; --prefixes) {
      *next_++ = static_cast<char>(prefixes > 0 ? dialect_.extended_arg : opcode);
      *next_++ = static_cast<char>(argument >> 8 * prefixes);
    }
  }

  void write_counter(uint32_t counter) {
    if (counter == count::kNoCounter) return;
    write(dialect_.load_const, plan_.first_constant + counter);
    write(dialect_.unary_negative, 0);
    write(dialect_.pop_top, 0);
  }

  // From `start` on.
  void cover(uint32_t start, Cover next) {
    if (next == open_) return;
    if (open_.target != PythonPlan::kNone) {
      const size_t entry = out_.exception_table.size();
      for (const uint32_t number : {open_start_, start - open_start_, open_.target, open_.depth_and_lasti}) {
        for (int shift = (std::bit_width(number | 1) - 1) / 6 * 6; shift >= 0; shift -= 6)
          out_.exception_table.push_back(
              static_cast<char>((number >> shift & 0x3f) | (shift > 0 ? 0x40 : 0)));
      }
      out_.exception_table[entry] |= static_cast<char>(0x80);
    }
    open_ = next;
    open_start_ = start;
  }

  const PythonPlan& plan_;
  const PythonDialect& dialect_;
  Rewritten& out_;
  char* next_ = nullptr;
  Cover open_;
  uint32_t open_start_ = 0;
};

// One entry of a line table (Objects/locations.md, later InternalDocs/code_objects.md), stretched over
// `units`. An entry covers at most 8, and those that repeat it move by no line.
void stretch(std::string_view entry, uint32_t units, std::string& out) {
  constexpr int kSameLine = 10;
  constexpr int kWithoutColumns = 13;
  constexpr int kLong = 14;
  int form = entry[0] >> 3 & 15;
  std::string_view rest = entry.substr(1);
  for (bool is_first = true; units > 0; is_first = false) {
    const uint32_t length = std::min(units, 8U);
    const bool has_step = form == kWithoutColumns || form == kLong;
    out.push_back(static_cast<char>(0x80 | form << 3 | (length - 1)));
    if (has_step && !is_first) out.push_back(0);
    out += rest;
    units -= length;
    if (form > kSameLine && form < kWithoutColumns) form = kSameLine;
    for (bool more = has_step && is_first; more && !rest.empty(); rest.remove_prefix(1))
      more = (rest[0] & 0x40) != 0;
  }
}

// A counter takes the location of the instruction after it, so that a tracer sees the same lines.
std::string stretch_lines(const PythonPlan& plan, std::string_view table, uint32_t all_units) {
  constexpr std::string_view kNowhere = "\xf8";
  std::string out;
  out.reserve(2 * table.size());
  size_t copied = 0;  // Most entries stay as they are, and are copied in runs.
  uint32_t old_end = 0;
  uint32_t end = 0;
  auto next = plan.instructions.begin();
  for (size_t entry = 0, after = 1; entry < table.size(); entry = after++) {
    while (after < table.size() && (table[after] & 0x80) == 0) ++after;
    const uint32_t old_units = (table[entry] & 7) + 1;
    old_end += old_units;
    while (next != plan.instructions.end() && next->old_start < old_end) ++next;
    // An entry may end among an instruction's caches.
    const PythonPlan::Instruction& last = next[-1];
    const uint32_t last_end = last.old_start + last.old_prefixes + 1 + last.caches;
    const uint32_t start = std::exchange(end, last.end() - (last_end - std::min(old_end, last_end)));
    if (end - start == old_units) continue;
    out += table.substr(copied, entry - copied);
    stretch(table.substr(entry, after - entry), end - start, out);
    copied = after;
  }
  out += table.substr(copied);
  if (end == plan.units()) stretch(kNowhere, all_units - end, out);
  return out;
}

}  // namespace

Rewritten rewrite(const PythonPlan& plan, Bytes line_table) {
  Rewritten out;
  CodeWriter writer(plan, out);
  writer.write_body();
  writer.write_stubs();
  out.line_table = stretch_lines(plan, as_text(line_table), out.code.size() / 2);
  return out;
}

}  // namespace hotline::pycount
