#include "runtimes/hotspot/frames_x86_64.h"

// From cpu/x86/frame_x86.hpp. In words:
//
//   interpreted, from rbp          compiled, from the caller's sp        the call stub's, from rbp
//    +1  return address             -1  return address                    -6  JavaCallWrapper*
//     0  caller's rbp               -2  caller's rbp
//    -1  caller's sp                    ...
//    -3  Method*                    -frame size: its own sp
//    -8  bytecode pointer (-7 in JDK 8), which while the frame runs is in r13

namespace hotline::hotspot {
namespace {

constexpr int64_t kWord = sizeof(Address);
constexpr int64_t kCallerSpSlot = -1 * kWord;
constexpr int64_t kMethodSlot = -3 * kWord;
constexpr int64_t kLocalsSlot = -7 * kWord;
constexpr int64_t kCallWrapperSlot = -6 * kWord;

// Java methods save nothing but rbp; the call stub restores the rest for its native caller.
constexpr Register kSavedOnlyByStubs[] = {Register::rbx, Register::r12, Register::r13, Register::r14,
                                          Register::r15};

Step fail_in(Walk& walk, const CodeAddress& spot) {
  const Address top = walk.sp() + spot.blob->header.frame_bytes;
  if (!walk.memory().word(top)) return walk.truncate_unreadable(top);
  return walk.truncate(spot.blob->header.has_method() ? "no return address in a compiled Java frame"
                                                      : "no return address in a JVM stub");
}

// Nothing if an interpreter frame's bytecode pointer is not in `method`.
std::optional<int32_t> bytecode_index(Walk& walk, const JavaMethod* method, std::optional<Address> saved) {
  if (method == nullptr) return std::nullopt;
  if (const auto running = method->index_of(walk.registers().get(kBytecodePointer).value_or(0)))
    return running;
  // While the frame is being built, looking ahead cannot know what will be saved.
  return saved && !method->is_native() ? method->index_of(*saved) : kNoBytecodeIndex;
}

}  // namespace

FrameStepper::FrameStepper(const Vm& vm, CodeCache& code, Methods& methods, CodeNames& names,
                           VirtualThreads& virtual_threads)
    : vm_(vm),
      code_(code),
      methods_(methods),
      names_(names),
      virtual_threads_(virtual_threads),
      call_stub_return_(vm.variable(vm.layout.call_stub_return)),
      vanished_method_(unknown_frame("Java method was gone before it could be read", RuntimeKind::java)),
      unfinished_frame_(unknown_frame("Java frame being deoptimised", RuntimeKind::java)),
      moving_frames_(unknown_frame("virtual thread's frames were being moved", RuntimeKind::java)) {}

Step FrameStepper::step(Walk& walk) {
  if (const KnownCall* call = walk.interrupted() ? nullptr : code_.known_call(walk.pc())) {
    walk.push(*call->site);
    note_method(walk);
    return move_to(walk, caller_of_whole_frame(walk, call->frame_bytes));
  }
  CodeAddress* spot = code_.find(walk.pc(), walk.interrupted());
  if (spot == nullptr) return walk.truncate("JVM code was gone before it could be read");
  if (spot->blob->header.kind == BlobKind::interpreter) return step_interpreted(walk, *spot);
  return spot->blob->header.has_method() ? step_compiled(walk, *spot) : step_stub(walk, *spot);
}

void FrameStepper::push(Walk& walk, CodeAddress& spot, Address pc) {
  const Site* site = names_.site_at(spot, pc);
  walk.push(site != nullptr ? *site : vanished_method_);
}

void FrameStepper::note_method(Walk& walk) {
  if (progress_.frames_to_first_method == 0) progress_.frames_to_first_method = walk.frames().size();
  progress_.frames_to_last_method = walk.frames().size();
  progress_.outer_anchor.reset();
}

void FrameStepper::note_call_from_vm(Walk& walk) {
  const ThreadLayout& layout = vm_.layout.thread;
  const auto rbp = walk.registers().get(Register::rbp);
  if (const auto wrapper = rbp ? walk.memory().word(*rbp + kCallWrapperSlot) : std::nullopt) {
    progress_.outer_anchor = read_anchor(walk.memory(), *wrapper + layout.call_wrapper_anchor.offset, layout);
  }
}

bool FrameStepper::is_in_method(std::optional<Address> pc) {
  const CodeAddress* spot = pc && code_.heaps().contains(*pc) ? code_.find(*pc, false) : nullptr;
  return spot != nullptr && spot->blob->header.has_method();
}

bool FrameStepper::is_plausible(const Caller& caller) {
  CodeAddress* spot =
      caller.pc && code_.heaps().contains(*caller.pc) ? code_.find(*caller.pc, false) : nullptr;
  return spot != nullptr && (code_.follows_call(*caller.pc) || spot->is_return_barrier);
}

Step FrameStepper::move_to(Walk& walk, const Caller& caller) {
  // An adapter may hold the return address in a register, and so have no stack of its own.
  constexpr int kMostStepsInPlace = 4;
  if (!caller.pc) return walk.truncate_unreadable(caller.sp - kWord);
  if (caller.sp < walk.sp() || (caller.sp == walk.sp() && ++progress_.steps_in_place > kMostStepsInPlace)) {
    return walk.truncate("a Java frame's caller is not above it");
  }
  walk.return_to(*caller.pc, caller.sp);
  walk.registers().set_or_forget(Register::rbp, caller.rbp);
  for (const Register name : kSavedOnlyByStubs) walk.registers().forget(name);
  return Step::stepped;
}

FrameStepper::Caller FrameStepper::caller_of_whole_frame(const Walk& walk, uint32_t frame_bytes) {
  const Address sp = walk.sp() + frame_bytes;
  return {.pc = walk.memory().word(sp - kWord), .sp = sp, .rbp = walk.memory().word(sp - 2 * kWord)};
}

// An adapter moves the return address to make room for arguments. Towards the interpreter it leaves the
// compiled caller's sp in r13; from the interpreter, only rbp matters.
FrameStepper::Caller FrameStepper::caller_of_adapter(const Walk& walk, const Lookahead& end, Caller caller) {
  caller.sp = is_in_method(caller.pc) ? end.registers().get(Register::r13).value_or(0) : walk.sp();
  return caller;
}

// A stub that hands an exception to its caller pops the return address, and jumps to the handler.
std::optional<FrameStepper::Caller> FrameStepper::caller_at_handler(const Path& path, const Lookahead& end) {
  const Caller caller{.pc = path.drops_return_address() ? end.word(Register::rsp, -kWord)
                                                        : end.registers().get(path.jump_register),
                      .sp = end.registers().sp(),
                      .rbp = end.registers().get(Register::rbp)};
  return is_in_method(caller.pc) || is_plausible(caller) ? std::optional(caller) : std::nullopt;
}

Step FrameStepper::step_along_path(Walk& walk, CodeAddress& spot) {
  const BlobHeader& blob = spot.blob->header;
  const std::shared_ptr<const Path> path = code_.path_from(spot, walk.pc());
  const Lookahead end(walk.registers(), walk.memory(), path->effects);
  if (path->end == Path::End::none || !end.registers().get(Register::rsp)) return Step::not_mine;

  const bool is_whole = path->end == Path::End::call_site;
  const int64_t size = is_whole ? blob.frame_bytes : kWord;
  Caller caller{
      .pc = end.word(Register::rsp, size - kWord),
      .sp = end.registers().sp() + size,
      .rbp = is_whole ? end.word(Register::rsp, size - 2 * kWord) : end.registers().get(Register::rbp)};
  const bool jumps = path->end == Path::End::register_jump;
  if (jumps && blob.kind == BlobKind::adapter) caller = caller_of_adapter(walk, end, caller);
  if (jumps && blob.kind == BlobKind::stub && (path->drops_return_address() || !is_plausible(caller))) {
    const std::optional<Caller> catcher = caller_at_handler(*path, end);
    return catcher ? move_to(walk, *catcher) : Step::not_mine;
  }
  const bool returns_to_native = !blob.has_method() && path->end == Path::End::returns && caller.pc &&
                                 !code_.heaps().contains(*caller.pc) &&
                                 walk.target().mappings.find(*caller.pc) != nullptr;
  if (!returns_to_native && !is_plausible(caller)) return Step::not_mine;

  const Step step = move_to(walk, caller);
  if (step == Step::stepped && !blob.has_method()) {
    for (const Register name : kSavedOnlyByStubs)
      walk.registers().set_or_forget(name, end.registers().get(name));
  }
  return step;
}

// Gives the spot that the frame really stands at.
CodeAddress& FrameStepper::push_compiled(Walk& walk, CodeAddress& spot) {
  const BlobHeader& blob = spot.blob->header;
  CodeAddress* call = &spot;
  Address pc = walk.pc();
  // A frame that awaits deoptimisation returns to a handler, and keeps its true address inside itself.
  if (!walk.interrupted() && (pc == blob.deopt_handlers[0] || pc == blob.deopt_handlers[1])) {
    const Address original = walk.memory().word(walk.sp() + blob.original_pc_offset).value_or(0);
    if (CodeAddress* found = blob.code.contains(original) ? code_.find(original, false) : nullptr) {
      call = found;
      pc = original;
    }
  }
  push(walk, *call, pc);
  code_.remember_call(pc, *call);
  if (walk.interrupted() && blob.kind == BlobKind::compiled)
    progress_.lacks_position = !spot.blob->compiled->has_all_positions();
  if (blob.kind == BlobKind::native_wrapper && call->site)
    progress_.is_yielding |= call->site->frames().front().function->name.ends_with("Continuation.doYield");
  note_method(walk);
  return *call;
}

Step FrameStepper::step_compiled(Walk& walk, CodeAddress& spot) {
  const BlobHeader& blob = spot.blob->header;
  const CodeAddress& call = push_compiled(walk, spot);
  const Caller whole = caller_of_whole_frame(walk, blob.frame_bytes);
  if (call.is_call_site || (!walk.interrupted() && blob.kind == BlobKind::native_wrapper)) {
    return move_to(walk, whole);
  }
  if (const Step step = step_along_path(walk, spot); step != Step::not_mine) return step;
  // No path leads on from a jump through a table, or from an exception handler.
  return is_plausible(whole) ? move_to(walk, whole) : fail_in(walk, spot);
}

Step FrameStepper::step_stub(Walk& walk, CodeAddress& spot) {
  if (walk.pc() == call_stub_return_) {
    note_call_from_vm(walk);
  } else if (spot.is_return_barrier) {
    return step_return_barrier(walk);
  }
  push(walk, spot, walk.pc());

  // A stub that calls into the VM declares its frame for that call.
  const uint32_t frame_bytes = spot.blob->header.frame_bytes;
  const Caller whole = caller_of_whole_frame(walk, frame_bytes);
  const auto is_whole = [&] { return frame_bytes != 0 && is_plausible(whole); };
  if (!walk.interrupted() && is_whole()) return move_to(walk, whole);
  if (const Step step = step_along_path(walk, spot); step != Step::not_mine) return step;
  if (is_whole()) return move_to(walk, whole);
  // The JVM rewrites its inline cache stubs at will. They have only the return address.
  const Caller bare{walk.memory().word(walk.sp()), walk.sp() + kWord, walk.registers().get(Register::rbp)};
  const bool is_bare = spot.blob->header.name == "InlineCacheBuffer" && is_plausible(bare);
  return is_bare ? move_to(walk, bare) : fail_in(walk, spot);
}

Step FrameStepper::step_interpreter_frame(Walk& walk, const CodeAddress& spot, const Lookahead& frame) {
  const std::optional<Address> method_address = frame.word(Register::rbp, kMethodSlot);
  const std::optional<Address> saved = frame.word(Register::rbp, vm_.layout.bytecode_pointer_slot * kWord);
  const Caller caller{.pc = frame.word(Register::rbp, kWord),
                      .sp = frame.word(Register::rbp, kCallerSpSlot).value_or(0),
                      .rbp = frame.word(Register::rbp, 0)};
  if (!method_address || !caller.pc || !code_.heaps().contains(*caller.pc)) return Step::not_mine;

  JavaMethod* method = methods_.find(*method_address);
  std::optional<int32_t> index = bytecode_index(walk, method, saved);
  if (method != nullptr && !index) {
    method = methods_.find_afresh(*method_address);
    index = bytecode_index(walk, method, saved);
  }
  if (index) {
    walk.push(method->interpreted_site(*index, spot.codelet, walk.interrupted()));
  } else if (caller.sp <= walk.sp() || !is_plausible(caller)) {
    return Step::not_mine;
  } else if (spot.codelet != nullptr && spot.codelet->follows_deopt) {
    walk.push(unfinished_frame_);
  } else {
    // On its way to compiled code, JDK 8 saves something else in the bytecode pointer's place.
    const bool is_method = method != nullptr && !walk.interrupted();
    walk.push(is_method ? method->interpreted_site(kUnknownIndex, nullptr, false) : vanished_method_);
  }
  note_method(walk);
  return move_to(walk, caller);
}

// The frame has been left, or like Math.sqrt's was never made; or the interpreter has called a
// subroutine of its own, which is no frame.
Step FrameStepper::step_without_interpreter_frame(Walk& walk, CodeAddress& spot, const Path& path,
                                                  const Lookahead& end) {
  const Registers& registers = end.registers();
  Caller caller{.pc = end.word(Register::rsp, 0),
                .sp = registers.get(Register::rsp).value_or(0) + kWord,
                .rbp = registers.get(Register::rbp)};
  const bool is_subroutine = path.end == Path::End::returns;
  if (path.end == Path::End::register_jump) {
    // On the way to the caller's exception handler, the return address is in rdx.
    caller.pc = registers.get(registers.get(path.jump_register) ? path.jump_register : Register::rdx);
    caller.sp -= kWord;
  }
  if (!is_plausible(caller)) return Step::not_mine;
  if (!is_subroutine) push(walk, spot, walk.pc());
  return move_to(walk, caller);
}

Step FrameStepper::step_interpreted(Walk& walk, CodeAddress& spot) {
  Step step = Step::not_mine;
  if (walk.interrupted() || spot.codelet == nullptr || !spot.codelet->is_returned_to) {
    const std::shared_ptr<const Path> path = code_.path_from(spot, walk.pc());
    const Lookahead end(walk.registers(), walk.memory(), path->effects);
    if (path->end == Path::End::memory_jump || path->end == Path::End::leaves_frame) {
      step = step_interpreter_frame(walk, spot, end);
    } else if (path->end != Path::End::none) {
      step = step_without_interpreter_frame(walk, spot, *path, end);
    }
  }
  if (step == Step::not_mine)
    step = step_interpreter_frame(walk, spot, Lookahead(walk.registers(), walk.memory(), {}));
  if (step != Step::not_mine) return step;

  if (walk.interrupted()) push(walk, spot, walk.pc());
  const Address top = walk.registers().get(Register::rbp).value_or(0) + kWord;
  return top > walk.sp() && !walk.memory().word(top) ? walk.truncate_unreadable(top)
                                                     : walk.truncate("no interpreter frame at rbp");
}

// On the heap an interpreted frame's links are distances in words
// (cpu/x86/stackChunkFrameStream_x86.inline.hpp).
bool FrameStepper::push_frames_of(Walk& walk, const VirtualThreads::Chunk& chunk) {
  const SnapshotMemory& memory = walk.memory();
  const auto linked = [&](Address base, int64_t slot) {
    return base + kWord * memory.word(base + slot).value_or(0);
  };
  // An interpreted callee may have lengthened a compiled frame, which then starts above `sp`.
  for (Address sp = chunk.sp, start = sp; sp + 2 * kWord < chunk.end;) {
    const std::optional<Address> pc = memory.word(sp - kWord);
    if (!is_plausible({.pc = pc}) || walk.frames().size() >= Walk::kMaxFrames) return false;
    CodeAddress& spot = *code_.find(*pc, false);
    walk.return_to(*pc, start);
    const Address before = sp;
    if (spot.codelet != nullptr) {
      const Address frame = linked(sp - 2 * kWord, 0);
      JavaMethod* method = methods_.find(memory.word(frame + kMethodSlot).value_or(0));
      const auto index = bytecode_index(
          walk, method, memory.word(frame + vm_.layout.bytecode_pointer_slot * kWord).value_or(0));
      if (!index) return false;
      walk.push(method->interpreted_site(*index, spot.codelet, false));
      if (linked(frame, kLocalsSlot) + kWord >= chunk.end) break;
      start = linked(frame, kCallerSpSlot);
      sp = frame + 2 * kWord;
    } else {
      spot.blob->header.has_method() ? void(push_compiled(walk, spot)) : push(walk, spot, *pc);
      sp = start += spot.blob->header.frame_bytes;
    }
    if (sp <= before) return false;
  }
  return true;
}

// A ContinuationEntry is the whole frame of enterSpecial. The tables do not say where a thread keeps its
// innermost one, but doYield goes there (cpu/x86/sharedRuntime_x86_64.cpp).
std::optional<Address> FrameStepper::continuation_entry(const Walk& walk) {
  constexpr int kLongestYield = 100;
  if (virtual_threads_.carrier() == 0) return std::nullopt;
  try {
    const auto code_of = [&](std::string_view name) {
      return blob_position(vm_, virtual_threads_.intrinsic(name), vm_.layout.blob.code_start);
    };
    if (entry_code_ == 0) entry_code_ = code_of("enterSpecial");
    if (!entry_field_) entry_field_ = code_.stack_switch_at(code_of("doYield"), kLongestYield);
  } catch (const BadStructure&) {
    return std::nullopt;
  }
  const auto entry =
      entry_field_ ? walk.memory().word(virtual_threads_.carrier() + *entry_field_) : std::nullopt;
  return entry >= walk.sp() ? entry : std::nullopt;
}

void FrameStepper::move_to_entry(Walk& walk, Address entry) const { walk.return_to(entry_code_ + 1, entry); }

Step FrameStepper::step_return_barrier(Walk& walk) {
  const std::optional<Address> entry = continuation_entry(walk);
  if (!entry) return walk.truncate("a virtual thread's older frames are on the heap");
  const size_t on_stack = walk.frames().size();
  const auto chunks = progress_.is_yielding ? std::nullopt : virtual_threads_.chunks();
  walk.registers().forget(kBytecodePointer);
  if (!chunks ||
      !std::ranges::all_of(*chunks, [&](const auto& each) { return push_frames_of(walk, each); })) {
    if (walk.snapshot().recipe_cut) return walk.truncate("stack copy full");
    walk.frames().resize(on_stack);
    walk.push(moving_frames_);
  }
  move_to_entry(walk, *entry);
  return Step::stepped;
}

bool FrameStepper::skip_to_carrier(Walk& walk) {
  const std::optional<Address> entry = continuation_entry(walk);
  if (!entry || !walk.memory().word(*entry) || std::exchange(progress_.has_skipped_to_carrier, true))
    return false;
  walk.push(moving_frames_);
  walk.clear_truncation();
  move_to_entry(walk, *entry);
  return true;
}

}  // namespace hotline::hotspot
