#include "runtimes/php/call_stack.h"

#include "runtimes/php/frame_recipe.h"

// Two things say which frame runs: the VM's registers, and the engine's current_execute_data. They differ
// around each call and return, and the engine publishes a frame a moment before it links it. So the stack
// is taken from the frame whose function holds the opline register, and the engine adds only the built-in
// functions above it, of which the registers know nothing. The call VM has no such registers, and its frames
// are always up to date.

namespace hotline::php {
namespace {

constexpr size_t kMaxPhpFrames = 1 << 13;
constexpr uint32_t kMaxUnnamedFrames = 64;
constexpr int kMaxFramesAboveRunning = 8;

}  // namespace

void CallStack::read(Walk& walk, Address globals, Address current, const InterpreterState& state) {
  walk_ = &walk;
  globals_ = globals;
  state_ = state;
  frames_.clear();
  truncation_ = {};
  unnamed_count_ = 0;
  vm_stack_ = {};
  const Address top = vm_.layout().vm_stack_top.read(walk.memory(), globals_).value_or(0);
  for (const MemoryPiece& piece : walk.snapshot().memory) {
    if (top - 1 - piece.start >= piece.bytes.size()) continue;
    vm_stack_ = piece;
    break;
  }
  finder_.begin_sample(walk.snapshot().time, walk.memory());

  prefetch_calls(current);

  if (!vm_.binary.is_hybrid) {
    // Where unwinding ended early, the JIT's code may be what it did not reach.
    const bool may_be_jit = state_.in_jit_code || (state_.code == 0 && vm_.jit_code.size != 0);
    state_.has_callee |= state_.code == 0;
    return follow(current, may_be_jit ? Position::unsure : Position::running);
  }
  const Address running = find_running_frame(current);
  if (running != 0 && push_builtins_above(running, current)) return follow(running, Position::running);
  frames_.clear();
  follow(current, Position::unsure);
}

std::optional<CallFrame> CallStack::frame_at(Address address) const {
  const Bytes bytes = slice(vm_stack_.bytes, address - vm_stack_.start, sizeof(CallFrame));
  if (bytes.empty()) return address == 0 ? std::nullopt : walk_->memory().read<CallFrame>(address);
  CallFrame frame;
  std::memcpy(&frame, bytes.data(), sizeof frame);
  return frame;
}

// So that the lookups wait for memory together, and not one after the other.
void CallStack::prefetch_calls(Address address) const {
  constexpr int kMaxPrefetched = 64;
  for (int i = 0; i < kMaxPrefetched; ++i) {
    const auto frame = frame_at(address);
    if (!frame) return;
    finder_.prefetch_call(*frame);
    address = frame->caller;
  }
}

// The two registers change one after the other, so the opline may be that of a neighbouring frame.
Address CallStack::find_running_frame(Address current) {
  if (state_.in_jit_code || state_.opline == 0) return 0;
  const Address caller = frame_at(state_.frame).value_or(CallFrame{}).caller;
  for (const Address candidate : {state_.frame, current, caller}) {
    const auto frame = frame_at(candidate);
    const PlacedFunction* placed = frame && frame->function != 0 ? finder_.find(*frame) : nullptr;
    if (placed != nullptr && opline_index(*frame, *placed, Position::running)) return candidate;
  }
  return 0;
}

// False if the engine knows of more than `running` can explain. One user frame may be starting or ending.
bool CallStack::push_builtins_above(Address running, Address current) {
  if (frame_at(running)->caller == current) return true;
  Address address = current;
  int user_frames = 0;
  for (int i = 0; i < kMaxFramesAboveRunning && address != running; ++i) {
    const auto frame = frame_at(address);
    if (!frame) break;
    if (frame->function != 0) {
      const PlacedFunction* placed = finder_.find(*frame);
      // A closure that has returned may be freed already.
      if (placed != nullptr ? placed->role == PlacedFunction::Role::user
                            : (frame->call_info & CallFrame::kRunsClosure) != 0) {
        ++user_frames;
      } else if (placed == nullptr || placed->role == PlacedFunction::Role::builtin) {
        push(*frame, Position::calling);
      }
    }
    address = frame->caller;
  }
  if (address != running) frames_.clear();  // The new frame is not linked yet.
  return address != running || user_frames <= 1;
}

void CallStack::follow(Address address, Position position) {
  for (size_t count = 0; address != 0; ++count) {
    const auto frame = frame_at(address);
    // Past the end of the recipe, a frame may still be in the copy of the VM's stack, but its names are not.
    const bool past_recipe = walk_->snapshot().recipe_cut || count >= kMaxRecipeFrames;
    if (count + frames_.size() > 2 * kMaxPhpFrames || (past_recipe && (!frame || unnamed_count_ != 0))) {
      truncation_ = "PHP stack too deep to copy";
      return;
    }
    if (!frame || unnamed_count_ > kMaxUnnamedFrames) {
      truncation_ = "PHP frames not readable";
      return;
    }
    if (frame->function == 0) {
      push_delegators(address, *frame);
    } else {
      push(*frame, position);
    }
    position = Position::calling;
    address = frame->caller;
    if (address == 0 && (frame->call_info & CallFrame::kCalledFromC) == 0 && frame->function != 0) {
      truncation_ = "PHP frame not linked yet";
    }
  }
}

void CallStack::push(const CallFrame& frame, Position position) {
  using Role = StackFrame::Role;
  if (const Site* call = position == Position::calling ? finder_.known_call(frame) : nullptr) {
    return push_site(frame, *call);
  }
  const PlacedFunction* placed = finder_.find(frame);
  if (placed == nullptr) {
    ++unnamed_count_;
    return push_site(frame, unnamed_);
  }
  switch (placed->role) {
    case PlacedFunction::Role::user:
      return push_user(frame, *placed, position);
    case PlacedFunction::Role::builtin:
      return push_builtin(*placed->function);
    case PlacedFunction::Role::nameless_builtin:
      if (!frames_.empty()) frames_.push_back({Role::fiber_bottom});
      return;
    case PlacedFunction::Role::trampoline:
      return;
  }
}

void CallStack::push_builtin(Function& function) {
  frames_.push_back({.role = StackFrame::Role::builtin,
                     .walked = walk_->frame_for(functions_.site(function, FrameKind::builtin)),
                     .runs_regex = function.named->name.starts_with("preg_")});
}

void CallStack::push_user(const CallFrame& frame, const PlacedFunction& placed, Position position) {
  Function& function = *placed.function;
  if (!function.is_listed) ++function.times_sampled;
  const auto index = opline_index(frame, placed, position);
  const auto opline = index ? finder_.opline(placed, *index) : std::nullopt;
  if (frame.caller == 0 && outermost_ != function.named) outermost_ = function.named;
  if (!opline) {
    const bool is_jit = state_.in_jit_code && position == Position::unsure;
    return push_site(frame, functions_.site(function, is_jit ? FrameKind::jit : FrameKind::interpreted));
  }
  Function* callee =
      state_.has_callee || position != Position::running ? frameless_.callee(*opline) : nullptr;
  if (callee != nullptr) push_builtin(*callee);
  const bool is_plain_call =
      position == Position::calling && callee == nullptr && placed.oplines.contains(frame.opline);
  push_site(frame, is_plain_call && placed.lasting && function.is_listed
                       ? finder_.keep_call(frame, functions_.new_site(function, *index, *opline))
                       : functions_.site(function, *index, *opline));
}

void CallStack::push_site(const CallFrame& frame, const Site& site) {
  const bool is_entry = (frame.call_info & CallFrame::kCalledFromC) != 0;
  frames_.push_back({is_entry ? StackFrame::Role::entry : StackFrame::Role::user, walk_->frame_for(site)});
}

// Each generator points to the one that it delegates to; the last is the one that runs.
void CallStack::push_delegators(Address placeholder, const CallFrame& frame) {
  const Layout& layout = vm_.layout();
  if (frame.object + layout.generator_placeholder != placeholder)
    return;  // Before 8.1, C calls leave a dummy.
  delegators_.clear();
  bool whole = false;
  for (Address generator = frame.object; delegators_.size() + frames_.size() < kMaxPhpFrames;) {
    const auto delegate = walk_->memory().word(generator + layout.generator_delegate);
    whole = delegate == 0U;
    if (!delegate || whole) break;
    const auto waiting = frame_at(walk_->memory().word(generator + layout.generator_frame).value_or(0));
    if (!waiting) break;
    delegators_.push_back(*waiting);
    generator = *delegate;
  }
  // They all share the running generator's execute_ex.
  const auto continue_run = [&] {
    if (!frames_.empty() && frames_.back().role == StackFrame::Role::entry)
      frames_.back().role = StackFrame::Role::user;
  };
  if (!whole) {
    continue_run();
    frames_.push_back({StackFrame::Role::entry, walk_->frame_for(uncopied_generators_)});
  }
  for (auto each = delegators_.rbegin(); each != delegators_.rend() && unnamed_count_ <= kMaxUnnamedFrames;
       ++each) {
    continue_run();
    push(*each, Position::delegating);
  }
}

// A handler moves on to the next opline before its last instructions.
template <typename IsHandled>
std::optional<uint32_t> CallStack::handled_index(const PlacedFunction& placed, uint32_t due,
                                                 IsHandled is_handled) const {
  for (uint32_t behind = 0; behind <= std::min(due, kOplinesBehind); ++behind) {
    const auto opline = finder_.opline(placed, due - behind);
    if (opline && is_handled(*opline)) return due - behind;
  }
  // Or it has taken a jump, which for a comparison may be the next opline's. Only a single candidate counts.
  constexpr size_t kLongestJump = 256;
  const std::vector<Opline>& oplines = placed.function->oplines;
  const size_t end = std::min(oplines.size(), due + kLongestJump);
  std::optional<uint32_t> found;
  for (uint32_t index = due - std::min<size_t>(due, kLongestJump); index < end; ++index) {
    if (!may_jump(oplines[index], index, due)) continue;
    const bool is_own = is_handled(oplines[index]);
    if (!is_own && (index == 0 || !is_handled(oplines[index - 1]))) continue;
    if (std::exchange(found, is_own ? index : index - 1)) return std::nullopt;
  }
  return found;
}

std::optional<uint32_t> CallStack::opline_index(const CallFrame& frame, const PlacedFunction& placed,
                                                Position position) {
  if (position == Position::unsure && state_.in_jit_code) return index_in_jit_code(frame, placed);
  const bool is_in_register = position == Position::running && vm_.binary.is_hybrid;
  const Address address = is_in_register ? state_.opline : frame.opline;
  // While an exception looks for its handler, the frame points to three oplines of the engine's.
  if (Range{globals_ + vm_.layout().exception_opline, 3 * sizeof(Opline)}.contains(address))
    return placed.index_of(vm_.layout().opline_before_exception.read(walk_->memory(), globals_).value_or(0));
  const auto index = placed.index_of(address);
  if (!index) return std::nullopt;
  const auto opcode = [&] {
    const auto opline = finder_.opline(placed, *index);
    return opline ? opcode_name(opline->opcode) : "";
  };
  const auto runs_its_handler = [&](const Opline& opline) {
    const Handlers::Handler* handler = vm_.binary.handlers.at_label(opline.handler);
    return handler != nullptr && handler->label.contains(state_.code);
  };
  switch (position) {
    case Position::running:
      return handled_index(placed, *index, runs_its_handler).value_or(*index);
    case Position::calling:
      return index;
    case Position::delegating:  // Before 8.4 it points to where the generator will go on.
      return *index > 0 && opcode() != "ZEND_YIELD_FROM" ? *index - 1 : index;
    case Position::unsure:
      break;
  }
  // The saved opline is sure in three cases: the handler has blocked; it has made a call without a frame,
  // into code that cannot be unwound; or the registers disagree because a call is returning.
  const bool is_sure = walk_->snapshot().waiting ||
                       (state_.code == 0 && opcode().starts_with("ZEND_FRAMELESS")) ||
                       (state_.opline != 0 && opcode().starts_with("ZEND_DO_"));
  return is_sure ? index : std::nullopt;
}

// The JIT keeps no table from its code to oplines, and the saved one may be any that ran earlier. But where
// the code has called C, the call itself may prove which opline made it.
std::optional<uint32_t> CallStack::index_in_jit_code(const CallFrame& frame, const PlacedFunction& placed) {
  const auto saved = placed.index_of(frame.opline);
  if (walk_->snapshot().waiting) return saved;
  if (!state_.has_callee) return std::nullopt;
  const JitCall call = late_.read_jit_call(state_.code + vm_.bias + 1);
  // It leaves the harder oplines to the VM's handlers, and then tells the VM which one is due.
  if (const auto* handler = vm_.binary.handlers.function_around(call.target - vm_.bias)) {
    const auto due = vm_.binary.is_hybrid ? placed.index_of(state_.opline) : saved;
    // By name, since an opline at which the JIT's code can be entered points there.
    const std::string_view opcode = handler->name.substr(0, handler->name.find("_SPEC"));
    const auto has_that_opcode = [&](const Opline& opline) { return opcode_name(opline.opcode) == opcode; };
    return due ? handled_index(placed, *due, has_that_opcode) : std::nullopt;
  }
  const auto opline = saved ? finder_.opline(placed, *saved) : std::nullopt;
  const bool is_frameless_call = opline && call.target != 0 && frameless_.code(*opline) == call.target;
  const bool is_own_frame = frame_at(state_.frame).value_or(CallFrame{}).function == frame.function;
  return is_frameless_call || (call.saves_opline && is_own_frame) ? saved : std::nullopt;
}

}  // namespace hotline::php
