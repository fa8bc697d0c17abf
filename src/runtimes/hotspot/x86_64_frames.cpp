#include "runtimes/hotspot/x86_64_frames.h"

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
constexpr int64_t kCallWrapperSlot = -6 * kWord;

// Java methods save nothing but rbp; the call stub restores the rest for its native caller.
constexpr Register kSavedOnlyByStubs[] = {Register::rbx, Register::r12, Register::r13, Register::r14,
                                          Register::r15};

constexpr std::string_view kCodeGone = "JVM code was freed before it could be read";
constexpr std::string_view kFramesOnHeap = "a virtual thread's older frames are on the heap";

bool is_return_barrier(const Spot& spot) {
  if (!spot.site) return false;
  const std::string& name = spot.site->frames().front().function->name;
  return name.starts_with("Cont") ? name.find("barrier") != std::string::npos
                                  : name.starts_with("cont_returnBarrier");
}

}  // namespace

FrameStepper::FrameStepper(const Vm& vm, CodeCache& code, Methods& methods, CodeNames& names)
    : vm_(vm),
      code_(code),
      methods_(methods),
      names_(names),
      call_stub_return_(vm.variable(vm.layout.call_stub_return)),
      unloaded_method_(unknown_frame("Java method unloaded before it could be read", RuntimeKind::java)),
      unfinished_frame_(unknown_frame("Java frame being deoptimised", RuntimeKind::java)) {}

Step FrameStepper::step(Walk& walk) {
  Spot* spot = code_.find(walk.pc(), walk.interrupted());
  if (spot == nullptr) return walk.truncate(kCodeGone);
  if (spot->blob->header.kind == BlobKind::interpreter) return step_interpreted(walk, *spot);
  return spot->blob->header.has_method() ? step_compiled(walk, *spot) : step_stub(walk, *spot);
}

void FrameStepper::push(Walk& walk, Spot& spot, Address pc) {
  if (!spot.site) {
    if (SiteFrames frames = names_.frames_at(spot, pc); !frames.empty()) spot.site.emplace(std::move(frames));
  }
  walk.push(spot.site ? *spot.site : unloaded_method_);
}

void FrameStepper::note_method(Walk& walk) {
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

bool FrameStepper::is_plausible(const Walk& walk, const Caller& caller, bool may_be_native) {
  if (!caller.pc) return false;
  if (!code_.heaps().contains(*caller.pc))
    return may_be_native && walk.target().mappings.find(*caller.pc) != nullptr;
  if (code_.follows_call(*caller.pc)) return true;
  // No call precedes the barrier that stands in for a virtual thread's next frame.
  Spot* spot = code_.find(*caller.pc, false);
  if (spot == nullptr || spot->blob->header.kind != BlobKind::stub) return false;
  if (!spot->site) spot->site.emplace(names_.frames_at(*spot, *caller.pc));
  return is_return_barrier(*spot);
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

Step FrameStepper::fail_in(Walk& walk, const Spot& spot) {
  const Address top = walk.sp() + spot.blob->header.frame_bytes;
  if (!walk.memory().word(top)) return walk.truncate_unreadable(top);
  return walk.truncate(spot.blob->header.has_method() ? "no return address in a compiled Java frame"
                                                      : "no return address in a JVM stub");
}

FrameStepper::Caller FrameStepper::caller_of_whole_frame(const Walk& walk, uint32_t frame_bytes) {
  const Address sp = walk.sp() + frame_bytes;
  return {.pc = walk.memory().word(sp - kWord), .sp = sp, .rbp = walk.memory().word(sp - 2 * kWord)};
}

Step FrameStepper::step_along_path(Walk& walk, Spot& spot) {
  const BlobHeader& blob = spot.blob->header;
  const Path& path = code_.path_from(spot, walk.pc());
  const Replay end(walk.registers(), walk.memory(), path.effects);
  const Path::End ending = path.end;
  const std::optional<Address> sp = end.registers().get(Register::rsp);
  if (ending == Path::End::none || !sp) return Step::not_mine;

  Caller caller{
      .pc = end.word(Register::rsp, 0), .sp = *sp + kWord, .rbp = end.registers().get(Register::rbp)};
  if (ending == Path::End::call_site) {
    caller = {.pc = end.word(Register::rsp, blob.frame_bytes - kWord),
              .sp = *sp + blob.frame_bytes,
              .rbp = end.word(Register::rsp, blob.frame_bytes - 2 * kWord)};
  } else if (blob.kind == BlobKind::adapter && ending == Path::End::register_jump && caller.pc) {
    // An adapter moves the return address to make room for arguments. Towards the interpreter it leaves
    // the compiled caller's sp in r13; from the interpreter, only rbp matters.
    const Spot* calling = code_.find(*caller.pc, false);
    const bool is_from_compiled = calling != nullptr && calling->blob->header.has_method();
    caller.sp = is_from_compiled ? end.registers().get(Register::r13).value_or(0) : walk.sp();
  } else if (blob.kind == BlobKind::stub && path.drops_return_address()) {
    // By now the handler's address may have taken its place.
    caller = {.pc = end.word(Register::rsp, -kWord), .sp = *sp, .rbp = caller.rbp};
    const Spot* calling =
        code_.heaps().contains(caller.pc.value_or(0)) ? code_.find(*caller.pc, false) : nullptr;
    if (calling != nullptr && calling->blob->header.has_method()) return move_to(walk, caller);
  }
  if (!is_plausible(walk, caller, !blob.has_method() && ending == Path::End::returns)) return Step::not_mine;

  const Step step = move_to(walk, caller);
  if (step == Step::stepped && !blob.has_method()) {
    for (const Register name : kSavedOnlyByStubs)
      walk.registers().set_or_forget(name, end.registers().get(name));
  }
  return step;
}

Step FrameStepper::step_compiled(Walk& walk, Spot& spot) {
  const BlobHeader& blob = spot.blob->header;
  Spot* call = &spot;
  Address pc = walk.pc();
  // A frame that awaits deoptimisation returns to a handler, and keeps its true address inside itself.
  if (!walk.interrupted() && (pc == blob.deopt_handlers[0] || pc == blob.deopt_handlers[1])) {
    const Address original = walk.memory().word(walk.sp() + blob.original_pc_offset).value_or(0);
    if (Spot* found = blob.code.contains(original) ? code_.find(original, false) : nullptr) {
      call = found;
      pc = original;
    }
  }
  push(walk, *call, pc);
  note_method(walk);

  const Caller whole = caller_of_whole_frame(walk, blob.frame_bytes);
  if (call->is_call_site || (!walk.interrupted() && blob.kind == BlobKind::native_wrapper)) {
    return move_to(walk, whole);
  }
  if (const Step step = step_along_path(walk, spot); step != Step::not_mine) return step;
  // No path leads on from a jump through a table, or from an exception handler.
  return is_plausible(walk, whole, false) ? move_to(walk, whole) : fail_in(walk, spot);
}

Step FrameStepper::step_stub(Walk& walk, Spot& spot) {
  push(walk, spot, walk.pc());
  if (!walk.interrupted() && is_return_barrier(spot)) {
    walk.frames().pop_back();
    return walk.truncate(kFramesOnHeap);
  }
  if (walk.pc() == call_stub_return_) note_call_from_vm(walk);

  // A stub that calls into the VM declares its frame for that call.
  const uint32_t frame_bytes = spot.blob->header.frame_bytes;
  const Caller whole = caller_of_whole_frame(walk, frame_bytes);
  const auto is_whole = [&] { return frame_bytes != 0 && is_plausible(walk, whole, false); };
  if (!walk.interrupted() && is_whole()) return move_to(walk, whole);
  if (const Step step = step_along_path(walk, spot); step != Step::not_mine) return step;
  if (is_whole()) return move_to(walk, whole);
  // What unwinds an exception never returns, and has only the return address.
  const Caller bare{walk.memory().word(walk.sp()), walk.sp() + kWord, walk.registers().get(Register::rbp)};
  return is_plausible(walk, bare, false) ? move_to(walk, bare) : fail_in(walk, spot);
}

// Not mine if there is no such frame.
Step FrameStepper::step_interpreter_frame(Walk& walk, const Spot& spot, const Replay& frame) {
  const std::optional<Address> method_address = frame.word(Register::rbp, kMethodSlot);
  const std::optional<Address> saved = frame.word(Register::rbp, vm_.layout.bytecode_pointer_slot * kWord);
  const Caller caller{.pc = frame.word(Register::rbp, kWord),
                      .sp = frame.word(Register::rbp, kCallerSpSlot).value_or(0),
                      .rbp = frame.word(Register::rbp, 0)};
  if (!method_address || !caller.pc || !code_.heaps().contains(*caller.pc)) return Step::not_mine;

  JavaMethod* method = methods_.find(*method_address);
  std::optional<int32_t> index;
  if (method != nullptr) {
    index = method->index_of(walk.registers().get(Register::r13).value_or(0));
    // While the frame is being built, the replay cannot know what will be saved.
    if (!index) index = saved && !method->is_native() ? method->index_of(*saved) : kNoBytecodeIndex;
  }
  if (index) {
    walk.push(method->interpreted_site(*index, walk.interrupted() ? spot.codelet : nullptr));
  } else if (!walk.interrupted() || caller.sp > walk.sp()) {
    if (!is_plausible(walk, caller, false)) return Step::not_mine;
    walk.push(spot.codelet != nullptr && spot.codelet->follows_deopt ? unfinished_frame_ : unloaded_method_);
  } else {
    return Step::not_mine;
  }
  note_method(walk);
  return move_to(walk, caller);
}

Step FrameStepper::step_interpreted(Walk& walk, Spot& spot) {
  const bool is_in_java_call = !walk.interrupted() && spot.codelet != nullptr && spot.codelet->is_returned_to;
  if (!is_in_java_call) {
    const Path& path = code_.path_from(spot, walk.pc());
    const Replay end(walk.registers(), walk.memory(), path.effects);
    if (path.end == Path::End::memory_jump || path.end == Path::End::leaves_frame) {
      if (const Step step = step_interpreter_frame(walk, spot, end); step != Step::not_mine) return step;
    } else if (path.end != Path::End::none) {
      // The frame is gone, or like Math.sqrt's was never made.
      const bool jumps_back = path.end == Path::End::register_jump;
      const Caller caller{
          .pc = jumps_back ? end.registers().get(path.jump_register) : end.word(Register::rsp, 0),
          .sp = end.registers().get(Register::rsp).value_or(0) + (jumps_back ? 0 : kWord),
          .rbp = end.registers().get(Register::rbp)};
      // The interpreter also calls its own subroutines, which are no frames.
      const bool is_subroutine = path.end == Path::End::returns;
      if (is_plausible(walk, caller, false)) {
        if (!is_subroutine) push(walk, spot, walk.pc());
        return move_to(walk, caller);
      }
    }
  }
  const Step step = step_interpreter_frame(walk, spot, Replay(walk.registers(), walk.memory(), {}));
  if (step != Step::not_mine) return step;
  if (walk.interrupted()) push(walk, spot, walk.pc());
  const std::optional<Address> rbp = walk.registers().get(Register::rbp);
  if (rbp && *rbp > walk.sp() && !walk.memory().word(*rbp + kWord))
    return walk.truncate_unreadable(*rbp + kWord);
  return walk.truncate("no interpreter frame at rbp");
}

}  // namespace hotline::hotspot
