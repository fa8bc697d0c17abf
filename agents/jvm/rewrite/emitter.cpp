#include "jvm/rewrite/emitter.h"

#include <algorithm>

#include "base/error.h"

namespace hotline::jvm {
namespace {

// A conditional branch has no long form, and reversing it would need a frame that we do not have. It goes
// by way of a goto_w at the method's start or end, one of which is always in reach.
struct Island {
  Label target;
  FrameSpot frame;
  bool at_start;
};

// By their number among the method's branches.
using FarBranches = std::map<uint32_t, Island>;

class Emitter {
 public:
  Emitter(const Plan& plan, const EmitOptions& options, const Support& support, AddedConstants& constants,
          const FarBranches& far)
      : plan_(plan), options_(options), support_(support), constants_(constants), far_(far) {}

  EmittedMethod run() {
    code_ = Assembler(plan_.blocks.size() + plan_.edges.size());
    for (const auto& [number, island] : far_) island_labels_[number] = code_.new_label();
    out_.starts.resize(plan_.instructions.size() + 1);
    out_.new_at.resize(plan_.instructions.size());
    std::vector<std::vector<const Edge*>> incoming(plan_.outside() + 1);
    for (const Edge& edge : plan_.edges) incoming[edge.to].push_back(&edge);

    prologue();
    if (plan_.moves_threads) probes_.count(plan_.edges[0]);
    for (uint32_t block = 0; block < plan_.outside(); ++block) {
      ways_into(block, incoming[block]);
      for (uint32_t index = plan_.blocks[block].first; index < plan_.blocks[block].end; ++index)
        instruction(index);
    }
    out_.starts.back() = code_.offset();
    cover(kNone);
    if (plan_.sites > 0) rethrow();
    islands(false);
    out_.added_locals = probes_.added_locals();
    return std::move(out_);
  }

  // The branch at `offset`, to be made long.
  FarBranches::value_type far_branch(uint32_t offset) const {
    const auto found = std::ranges::find(branches_, offset, [](const auto& each) { return each.first; });
    if (found == branches_.end() || !plan_.has_frames) fail("a branch would be too long");
    return {found - branches_.begin(), found->second};
  }

 private:
  Label label_of(uint32_t block) const { return static_cast<Label>(block); }
  Label detour_of(const Edge& edge) const {
    return static_cast<Label>(plan_.outside() + (&edge - plan_.edges.data()));
  }
  bool has_code(const Edge& edge) const {
    return edge.counter != kNone || plan_.loop_of(edge.from) != plan_.loop_of(edge.to);
  }

  void frame(uint32_t block, uint32_t loop = kNone) { out_.frames.push_back({code_.offset(), block, loop}); }

  void cover(uint32_t instruction, uint32_t loop = kNone, uint32_t own_handler = kNone) {
    if (loop != kNone && !plan_.loops[loop].has_sites) loop = kNone;
    if (!out_.stretches.empty() && out_.stretches.back().offset == code_.offset()) out_.stretches.pop_back();
    out_.stretches.push_back({code_.offset(), instruction, loop, own_handler});
  }

  // Inside a loop or a choice, the counters know only that the frame got to its entry.
  void place(uint32_t block, uint32_t executed) {
    if (!options_.with_places || plan_.moves_threads) return;
    if (probes_.choice() != kNone) return exact_place({probes_.choice(), length_of(probes_.choice())});
    const uint32_t loop = plan_.loop_of(block);
    out_.places.emplace_back(code_.offset(), block == plan_.outside() ? FrameProgress{}
                                             : loop != kNone ? FrameProgress{plan_.loops[loop].entry, 0, true}
                                                             : FrameProgress{block, executed});
  }

  void exact_place(FrameProgress place) {
    if (options_.with_places) out_.places.emplace_back(code_.offset(), place);
  }

  uint32_t length_of(uint32_t block) const { return plan_.instructions_of(block).size(); }

  void prologue() {
    if (std::ranges::any_of(far_, [](const auto& each) { return each.second.at_start; })) {
      const Label start = code_.new_label();
      code_.branch(kGoto, start);
      islands(true);
      code_.bind(start);
      frame(FrameSpot::kInitial);
    }
    if (options_.constructs_thread) code_.op(kInvokestatic, support_.note_first_thread);
    if (plan_.moves_threads) return;
    if (const uint32_t join = probes_.find_counters(); join != kNone)
      out_.frames.push_back({join, FrameSpot::kInitialWithCounters});
  }

  void islands(bool at_start) {
    for (const auto& [number, island] : far_) {
      if (island.at_start != at_start || island.frame.block == kNone) continue;
      code_.bind(island_labels_[number]);
      exact_place({.behind = true});
      frame(island.frame.block, island.frame.loop);
      code_.branch(kGotoW, island.target);
      exact_place({});
    }
  }

  // `like` is the instruction whose handlers cover it.
  void travel(const Edge& edge, uint32_t like) {
    const uint32_t from = plan_.loop_of(edge.from);
    const uint32_t to = plan_.loop_of(edge.to);
    const uint32_t executed = edge.from == plan_.outside() ? 0 : length_of(edge.from);
    cover(like, from == to ? from : kNone);
    place(edge.from, executed);
    if (from != to && from != kNone) {
      probes_.leave(plan_.loops[from]);
      exact_place({edge.from, executed});
    }
    probes_.count(edge);
    place(edge.to, 0);
    if (from != to && to != kNone) probes_.enter(plan_.loops[to]);
  }

  // `frame` is that of the target, for a conditional branch.
  void branch(uint8_t opcode, Label target, FrameSpot frame = {.block = kNone}) {
    const uint32_t number = branches_.size();
    branches_.emplace_back(code_.offset(), Island{target, frame, code_.offset() < INT16_MAX});
    if (!far_.contains(number)) {
      code_.branch(opcode, target);
    } else {
      opcode == kGoto ? code_.branch(kGotoW, target) : code_.branch(opcode, island_labels_[number]);
    }
  }

  // Starts a detour to `block`.
  void detour(Label label, uint32_t block, uint32_t loop) {
    if (falls_) branch(kGoto, label_of(block));
    falls_ = true;
    code_.bind(label);
    frame(block, loop);
  }

  void ways_into(uint32_t block, const std::vector<const Edge*>& edges) {
    const uint32_t first = plan_.blocks[block].first;
    const auto each_edge = [&](std::initializer_list<EdgeKind> kinds, auto write) {
      for (const Edge* edge : edges) {
        if (std::ranges::count(kinds, edge->kind) > 0) write(*edge);
      }
    };
    if (plan_.entry_after == 0) each_edge({EdgeKind::entry}, [&](const Edge& edge) { travel(edge, first); });
    each_edge({EdgeKind::fall}, [&](const Edge& edge) { travel(edge, first); });
    each_edge({EdgeKind::branch}, [&](const Edge& edge) {
      if (!has_code(edge)) return;
      detour(detour_of(edge), block, plan_.loop_of(edge.from));
      travel(edge, first);
    });
    each_edge({EdgeKind::handler}, [&](const Edge& edge) { handler_detours(edge); });
    code_.bind(label_of(block));
    if (plan_.blocks[block].frame != kNone) {
      frame(block, plan_.loop_of(block));
      probes_.forget_site();
    }
    if (probes_.choice() != kNone && plan_.choice_of(block + 1) != probes_.choice()) {
      cover(first);
      probes_.close_choice();
    }
    each_edge({EdgeKind::start}, [&](const Edge& edge) { travel(edge, first); });
  }

  bool handles(uint32_t handler, uint32_t first_block, uint32_t last_block) const {
    return std::ranges::any_of(plan_.code.handlers, [&](const java::ExceptionHandler& each) {
      return each.handler == plan_.instructions_of(handler).front().offset &&
             each.start <= plan_.instructions_of(last_block).back().offset &&
             each.end > plan_.instructions_of(first_block).front().offset;
    });
  }

  Label new_handler(uint32_t block, uint32_t loop) {
    return out_.handlers[{block, loop}] = code_.new_label();
  }

  void count_throw(uint32_t loop) {
    exact_place({.behind = true});
    if (loop != kNone) probes_.leave(plan_.loops[loop]);
    if (plan_.sites > 0) probes_.count_site();
    exact_place({});
  }

  // C1 refuses a block that both exceptions and jumps reach, so either all exceptions take a detour or none.
  void handler_detours(const Edge& edge) {
    if (plan_.sites == 0 && edge.counter == kNone) return;
    const uint32_t block = edge.to;
    const auto write = [&](uint32_t loop) {
      detour(new_handler(block, loop), block, loop == EmittedMethod::kFromOwnDetour ? kNone : loop);
      cover(plan_.blocks[block].first, kNone, block);
      if (loop == EmittedMethod::kFromOwnDetour) return;
      count_throw(loop);
      probes_.count(edge);
      place(block, 0);
    };
    if (handles(block, block, block)) write(EmittedMethod::kFromOwnDetour);
    for (uint32_t loop = 0; loop < plan_.loops.size(); ++loop) {
      const Loop& each = plan_.loops[loop];
      if (each.has_sites && handles(block, each.first, each.last)) write(loop);
    }
    write(kNone);
  }

  void rethrow() {
    const auto write = [&](uint32_t loop) {
      code_.bind(new_handler(plan_.outside(), loop));
      frame(FrameSpot::kRethrow, loop);
      count_throw(loop);
      code_.op(kAthrow);
    };
    for (uint32_t loop = 0; loop < plan_.loops.size(); ++loop) {
      if (plan_.loops[loop].has_sites) write(loop);
    }
    write(kNone);
  }

  // Where a conditional branch or a switch in `block` goes in place of `offset`, and the frame there.
  std::pair<Label, FrameSpot> redirect(uint32_t block, int64_t offset) const {
    const uint32_t target = plan_.block_at(offset);
    for (const Edge& edge : plan_.edges_from(block)) {
      if (edge.kind == EdgeKind::branch && edge.to == target && has_code(edge)) {
        return {detour_of(edge), {.block = target, .loop = plan_.loop_of(block)}};
      }
    }
    return {label_of(target), {.block = target, .loop = plan_.loop_of(target)}};
  }

  void instruction(uint32_t index) {
    const Instruction& original = plan_.instructions[index];
    const uint32_t block = plan_.block_of[index];
    const uint8_t op = original.opcode;
    out_.starts[index] = code_.offset();
    if (plan_.sites > 0 || !plan_.code.handlers.empty()) cover(index, plan_.loop_of(block));
    if (index >= plan_.entry_after) place(block, index + 1 - plan_.blocks[block].first);
    if (plan_.sites > 1 && plan_.site_of[index] != kNone) probes_.note_site(plan_.site_of[index]);
    // Until a twin has returned, its caller says that it has not.
    if (is_jump(op) || (is_exit(op) && (has_code(plan_.edges_from(block)[0]) || !plan_.derives_entry()))) {
      for (const Edge& edge : plan_.edges_from(block)) travel(edge, index);
    }
    out_.new_at[index] = code_.offset();
    falls_ = continues(op);
    if (is_switch(op)) {
      const SwitchTable table = read_switch(original);
      std::vector<Label> labels;
      labels.reserve(table.targets.size());
      for (const int64_t target : table.targets) labels.push_back(redirect(block, target).first);
      code_.switch_to(op, table, labels);
    } else if (is_jump(op)) {
      branch(op, label_of(plan_.block_at(branch_target(original))));
    } else if (is_conditional(op)) {
      if (plan_.choice_of(block + 1) == block) probes_.open_choice(block);
      const auto [label, frame] = redirect(block, branch_target(original));
      branch(op, label, frame);
    } else if (is_exit(op) && plan_.twins.is_of_leaf != kNone) {
      code_.op(op == kReturn ? uint8_t{kLconst0} : uint8_t{kI2l}).op(kLreturn);
    } else if (const auto call = plan_.leaf_calls.find(index);
               call != plan_.leaf_calls.end() && call->second.is_to_twin) {
      const auto& [owner, name, descriptor] = call->second.method;
      code_.op(op, constants_.method(owner, name, twin_descriptor(descriptor)));
      code_.op(descriptor.ends_with('V') ? kPop2 : kL2i);
    } else {
      code_.copy(original);
    }
    if (index + 1 == plan_.entry_after) {
      probes_.count(plan_.edges[0]);
      place(block, plan_.entry_after);
    }
  }

  const Plan& plan_;
  const EmitOptions& options_;
  const Support& support_;
  AddedConstants& constants_;
  const FarBranches& far_;

  EmittedMethod out_;
  Assembler& code_ = out_.code;
  std::map<uint32_t, Label> island_labels_;
  std::vector<std::pair<uint32_t, Island>> branches_;  // With their offsets.
  Probes probes_{plan_, options_, support_, constants_, code_};
  bool falls_ = true;
};

}  // namespace

FrameProgress EmittedMethod::place_at(uint32_t offset) const {
  const auto after =
      std::ranges::upper_bound(places, offset, {}, [](const auto& each) { return each.first; });
  return after == places.begin() ? FrameProgress{} : std::prev(after)->second;
}

EmittedMethod emit(const Plan& plan, const EmitOptions& options, const Support& support,
                   AddedConstants& constants) {
  constexpr int kMostPasses = 16;
  FarBranches far;
  for (int pass = 0; pass < kMostPasses && plan.counters() <= kMostCounters; ++pass) {
    Emitter emitter(plan, options, support, constants, far);
    EmittedMethod emitted = emitter.run();
    if (emitted.code.offset() > UINT16_MAX) break;
    const std::vector<uint32_t> too_far = emitted.code.link();
    if (too_far.empty()) return emitted;
    for (const uint32_t offset : too_far) {
      const auto [number, island] = emitter.far_branch(offset);
      const uint32_t target = island.frame.block;
      // An island may turn a forward branch backwards, which an unborn object forbids.
      if (target != kNone &&
          plan.stack_map.frames[plan.blocks[target].frame].holds(ValueType::uninitialized)) {
        fail("a branch would be too long");
      }
      far.insert_or_assign(number, island);
    }
  }
  fail("with counters it would pass 64 KB");
}

}  // namespace hotline::jvm
