#include "runtimes/v8/frames_x86_64.h"

#include <algorithm>

namespace hotline::v8 {
namespace {

// From src/codegen/x64/register-x64.h.
constexpr Register kBytecodeArrayRegister = Register::r12;
constexpr Register kBytecodeOffsetRegister = Register::r9;
constexpr Register kClosureRegister = Register::rdi;
constexpr Register kCodeStartRegister = Register::rcx;

const FrameEdge& return_address_on_top() {
  static const FrameEdge edge{FrameEdge::Kind::outside};
  return edge;
}

void push_hidden(Walk& walk, const Site& site, bool is_hidden = true) {
  walk.push(site);
  walk.frames().back().vm_frame = is_hidden;
}

}  // namespace

// Nothing while the prologue has yet to push it.
std::optional<uint64_t> FrameWalker::slot(Walk& walk, int32_t offset) const {
  const std::optional<Address> frame = walk.registers().get(kFramePointer);
  return frame ? walk.memory().word(*frame + offset) : std::nullopt;
}

// 0 unless it is JavaScript's frame.
Address FrameWalker::closure_in_frame(Walk& walk) const {
  const auto& frame = builtins_.layout().frame;
  return is_pointer(slot(walk, frame.type).value_or(0)) ? untagged(slot(walk, frame.function).value_or(0))
                                                        : 0;
}

bool FrameWalker::is_wasm_frame(Walk& walk) const {
  const Layout& layout = builtins_.layout();
  return std::ranges::count(layout.wasm_frame_markers, slot(walk, layout.frame.type).value_or(0)) != 0;
}

bool FrameWalker::is_code_on_top(Walk& walk) const {
  return walk.target().mappings.find(walk.memory().word(walk.sp()).value_or(0)) != nullptr;
}

Step FrameWalker::leave_frame(Walk& walk) {
  const std::optional<Address> frame = walk.registers().get(kFramePointer);
  if (!frame) return walk.truncate("a register that unwinding needs is not known");
  if (*frame + sizeof(Address) < walk.sp()) return walk.truncate("V8's frames do not form a chain");
  const auto saved = walk.memory().read<std::array<Address, 2>>(*frame);
  if (!saved) return walk.truncate_unreadable(*frame + sizeof(Address));
  walk.registers().forget_all(set_of(kCalleeSaved));
  walk.registers().set(kFramePointer, (*saved)[0]);
  walk.return_to((*saved)[1], *frame + sizeof *saved);
  return Step::stepped;
}

// Whether a handler has only reloaded registers since a call, before which it stored its bytecode offset.
bool FrameWalker::is_back_from_call(uint32_t offset) {
  constexpr uint32_t kReloadSize = 4;
  const auto [known, is_new] = back_from_call_.try_emplace(offset, false);
  for (; is_new && offset >= kReloadSize; offset -= kReloadSize) {
    if (const auto call = call_at_end(slice(builtins_.code(), 0, offset)); call && call->distance) {
      const uint32_t target = offset + *call->distance;
      const Builtin* callee = builtins_.at(target);
      if (callee != nullptr && callee->offset == target) return known->second = true;
    }
    const MachineInstruction last =
        decode_instruction(slice(builtins_.code(), offset - kReloadSize, kReloadSize));
    if (last.length != kReloadSize || last.effect.kind != Effect::Kind::load ||
        last.effect.from != kFramePointer)
      break;
  }
  return known->second;
}

void FrameWalker::push_bytecode_frame(Walk& walk, Isolate& isolate) {
  const auto& frame = builtins_.layout().frame;
  const std::optional<uint64_t> stored_offset = slot(walk, frame.bytecode_offset);
  const Address closure = closure_in_frame(walk);
  // Until its frame is whole, a function's time is that of the call.
  if (closure == 0 || !stored_offset) return;
  const Address array = untagged(slot(walk, frame.bytecode).value_or(0));
  const auto [running, running_offset] = std::exchange(running_bytecode_, {});
  // Baseline code has its feedback in that slot.
  const int64_t offset = is_pointer(*stored_offset) ? 0
                         : running == array         ? running_offset
                                                    : smi_value(*stored_offset);
  const Isolate::Place* place = isolate.in_bytecode(array, offset, {walk.snapshot().time, closure});
  walk.push(place != nullptr ? place->site : gone_);
}

Step FrameWalker::step_builtin(Walk& walk, Isolate& isolate, const Builtin* builtin, uint32_t offset) {
  using Role = Builtin::Role;
  if (builtin == nullptr) {
    walk.push(unnamed_builtin_);
    return leave_frame(walk);
  }
  const Role role = builtin->role;
  // Beneath each interpreted frame, the interpreter's entry would say nothing.
  if (walk.interrupted() || role != Role::interpreter) push_hidden(walk, builtin->site, builtin->is_hidden);
  if (walk.interrupted() && role == Role::handler && !is_back_from_call(offset)) {
    constexpr uint64_t kLongestBytecode = 1 << 24;
    const uint64_t running_offset = walk.registers().get(kBytecodeOffsetRegister).value_or(0);
    if (running_offset >= builtins_.layout().bytecode_data - 1 && running_offset < kLongestBytecode)
      running_bytecode_ = {untagged(walk.registers().get(kBytecodeArrayRegister).value_or(0)),
                           running_offset};
  }

  if (std::exchange(may_be_frameless_, role == Role::barrier) || walk.interrupted()) {
    const FrameEdge& edge = builtin_edges_.at(offset);
    if (edge.kind == FrameEdge::Kind::outside && edge.leave(walk)) return Step::stepped;
    // The way ahead may shuffle the stack past following. A helper makes no frame like JavaScript's.
    const bool is_frameless = edge.kind == FrameEdge::Kind::outside ||
                              (edge.kind == FrameEdge::Kind::unclear && role != Role::function &&
                               role != Role::interpreter && closure_in_frame(walk) != 0);
    if (is_frameless && return_address_on_top().leave(walk)) return Step::stepped;
    const bool may_have_caller =
        is_frameless || (edge.kind == FrameEdge::Kind::unclear && is_code_on_top(walk));
    if (may_have_caller && closure_in_frame(walk) == 0) walk.push(perhaps_skipped_);
  }
  if (role == Role::interpreter || role == Role::handler) {
    push_bytecode_frame(walk, isolate);
  } else if (role != Role::function && closure_in_frame(walk) != 0) {
    walk.push(in_transit_);
  }
  return leave_frame(walk);
}

void FrameWalker::push_wasm(Walk& walk) {
  const WalkedFrame frame = walk.frame_for(wasm_);
  if (walk.frames().empty() || walk.frames().back().location != frame.location)
    walk.frames().push_back(frame);
}

// Reading the code ahead costs a system call, which most samples can do without.
const FrameEdge& FrameWalker::edge_in_generated_code(Walk& walk, Isolate& isolate,
                                                     const Isolate::Sighting& sighting) {
  static const FrameEdge inside;
  if (!walk.interrupted()) return inside;
  const bool has_just_saved_frame = walk.memory().word(walk.sp()) == walk.registers().get(kFramePointer);
  const bool is_own_frame = isolate.is_closure_of(walk.pc(), sighting);
  if (is_own_frame && !has_just_saved_frame && !is_code_on_top(walk)) return inside;
  const FrameEdge& edge = generated_edges_.at(isolate.heap(), walk.pc());
  return edge.kind == FrameEdge::Kind::unclear && (is_own_frame || !is_code_on_top(walk)) ? inside : edge;
}

Step FrameWalker::step_generated(Walk& walk, Isolate& isolate) {
  constexpr uint64_t kLongestPrologue = 48;
  may_be_frameless_ = false;
  const Address mapping = walk.mapping()->start;
  const Address frames_closure = closure_in_frame(walk);
  Isolate::Sighting sighting{walk.snapshot().time, frames_closure};
  const FrameEdge* edge = &edge_in_generated_code(walk, isolate, sighting);
  const bool is_outside = edge->kind == FrameEdge::Kind::outside;
  if (is_outside) sighting.closure = 0;
  // A function that was just called still has its start and its closure in registers.
  if (walk.interrupted() &&
      walk.pc() - walk.registers().get(kCodeStartRegister).value_or(0) < kLongestPrologue)
    sighting.closure = untagged(walk.registers().get(kClosureRegister).value_or(0));

  const bool has_wasm_frame = frames_closure == 0 && !is_outside && is_wasm_frame(walk);
  const bool is_wasm = (has_wasm_frame && !walk.interrupted()) ||
                       (wasm_mappings_.contains(mapping) && !script_mappings_.contains(mapping));
  const Isolate::Place* place =
      is_wasm ? nullptr : isolate.in_instructions(walk.pc(), !walk.interrupted(), sighting);
  if (place == nullptr && (is_wasm || has_wasm_frame)) {
    wasm_mappings_.insert(mapping);
    push_wasm(walk);
  } else if (place == nullptr) {
    const bool is_another_jits = frames_closure == 0 && !script_mappings_.contains(mapping);
    if (is_another_jits) return Step::not_mine;
    walk.push(gone_);
  } else if (place->kind == Code::Kind::interpreter) {
    if (!is_outside) push_bytecode_frame(walk, isolate);
  } else {
    push_hidden(walk, place->site, place->kind == Code::Kind::stub);
    if (walk.interrupted()) script_mappings_.insert(mapping);
    if (walk.interrupted() && place->is_before_frame && !is_outside) edge = &return_address_on_top();
  }

  if (edge->kind == FrameEdge::Kind::outside && edge->leave(walk)) return Step::stepped;
  // WebAssembly that calls nothing may have no frame, however long it is.
  if (edge->kind != FrameEdge::Kind::inside || (walk.interrupted() && is_wasm && !has_wasm_frame))
    walk.push(perhaps_skipped_);
  return leave_frame(walk);
}

}  // namespace hotline::v8
