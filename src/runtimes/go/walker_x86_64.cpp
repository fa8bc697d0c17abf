#include "runtimes/go/walker.h"

#include "binary/instruction_x86_64.h"
#include "binary/signal_return.h"

namespace hotline::go {
namespace {

constexpr std::string_view kNotCopied = "Go switched stacks, and the other was not copied";
constexpr std::string_view kSwitching = "Go was switching stacks";
constexpr uint64_t kWord = sizeof(Address);

Step return_through(Walk& walk, Address slot) {
  const auto pc = walk.memory().word(slot);
  if (!pc) return walk.truncate(walk.snapshot().followed_recipe ? "stack copy full" : kNotCopied);
  walk.return_to(*pc, slot + kWord);
  return Step::stepped;
}

// The caller's pc is no return address, but the next instruction to run.
Step as_interrupted(Walk& walk, Step step) {
  if (step == Step::stepped) walk.resume_at(walk.registers());
  return step;
}

Step return_from_signal(Walk& walk, Address context) {
  Registers saved;
  for (int number = 0; number < kRegisterCount; ++number) {
    const auto name = static_cast<Register>(number);
    saved.set_or_forget(name, walk.memory().word(context + saved_by_signal_at(name)));
  }
  if (!saved.get(kProgramCounter)) return walk.truncate("stack not readable");
  walk.resume_at(saved);
  return Step::stepped;
}

// PUSH_REGS_HOST_TO_ABI0 of runtime/cgo/abi_amd64.h. Go's own functions keep no register for their callers.
void restore_c_registers(Walk& walk) {
  using enum Register;
  Address slot = walk.sp() - kWord;
  for (const Register name : {rbp, r15, r14, r13, r12, rbx})
    walk.registers().set_or_forget(name, walk.memory().word(slot -= kWord));
}

}  // namespace

void Walker::begin(const Walk& walk, const Thread& thread) {
  thread_ = thread;
  is_scheduling_ = has_met_goroutine_ = false;
  goroutine_frames_ = 0;
  next_callback_ = thread.own_sp;
  way_back_ = {};
  if (thread.is_on_goroutine(walk.sp())) return;
  if (thread.is_on_goroutine(thread.vdso_sp)) {
    way_back_ = {thread.vdso_pc, thread.vdso_sp};
  } else if (thread.is_in_c && thread.is_on_goroutine(thread.syscall_sp)) {
    way_back_ = {thread.syscall_pc, thread.syscall_sp};
  }
}

Step Walker::step(Walk& walk) {
  const Place* known = binary_->place(to_elf(walk.code_address()));
  if (known == nullptr) return Step::not_mine;
  if (thread_.is_on_goroutine(walk.sp())) has_met_goroutine_ = true, way_back_ = {};
  Step step = Step::ended;
  if (known->duty == Duty::none) [[likely]] {
    const bool is_hidden = known->is_wrapper && !walk.interrupted();
    step = walk.step_native();
    if (is_hidden && step == Step::stepped) walk.frames().back().vm_frame = true;
  } else {
    const Frame frame{*known, walk.registers(), walk.interrupted()};
    walk.step_native();
    walk.clear_truncation();
    walk.registers() = frame.registers;
    step = leave(walk, frame);
  }
  return step;
}

Step Walker::leave(Walk& walk, const Frame& frame) {
  const Address slot = frame.sp() + frame.place.frame_size;
  switch (frame.place.duty) {
    case Duty::goroutine_root:
      goroutine_frames_ = walk.frames().size() - 1;
      [[fallthrough]];
    case Duty::entry_point:
      return Step::ended;
    case Duty::starts_thread:
      return frame.interrupted && frame.place.is_before_move && returns_to_go(walk, slot)
                 ? return_through(walk, slot)
                 : Step::ended;
    case Duty::schedules:
      is_scheduling_ = true;
      return return_through(walk, slot);
    case Duty::called_by_c: {
      const Step step = return_through(walk, slot);
      if (step == Step::stepped && !frame.interrupted) restore_c_registers(walk);
      return step;
    }
    case Duty::calls_back:
      return return_to_c(walk, frame);
    case Duty::injected:
      return as_interrupted(walk, return_through(walk, slot));
    case Duty::handles_signal: {
      const Step step = return_through(walk, slot);
      return binary_->place(to_elf(walk.pc())) != nullptr ? as_interrupted(walk, step) : step;
    }
    case Duty::returns_from_signal:
      return return_from_signal(walk, frame.sp());
    case Duty::forks:
      if (frame.place.frame_size >= 0) return return_through(walk, slot);
      if (!frame.registers.get(Register::r12))
        return walk.truncate("a register that unwinding needs is not known");
      walk.return_to(*frame.registers.get(Register::r12), frame.sp());
      return Step::stepped;
    case Duty::moves_sp:
      return leave_moved_frame(walk, frame);
    default:
      return leave_thread_stack(walk, frame);
  }
}

// For the functions that switch between a goroutine's stack and its thread's.
Step Walker::leave_thread_stack(Walk& walk, const Frame& frame) {
  const Duty duty = frame.place.duty;
  const auto return_from = [&](Address sp) { return return_through(walk, sp + frame.place.frame_size); };
  if (frame.interrupted && frame.place.is_before_move) return return_from(frame.sp());
  // The goroutine that the scheduler is about to run did not call it.
  if (duty == Duty::leaves_goroutine || (duty == Duty::grows_stack && is_scheduling_)) return Step::ended;
  if (!thread_.is_known) return walk.truncate(kNotCopied);
  if (duty == Duty::resumes_goroutine) return resume(walk, thread_.saved_pc, frame.sp());
  if (thread_.is_on_goroutine(frame.sp())) return return_from(frame.sp());
  if (duty == Duty::calls_c) return return_to_goroutine_from_c(walk, frame);
  // Called on the thread's stack, it only jumps to the function.
  if (duty == Duty::borrows_stack && frame.interrupted && frame.sp() != thread_.own_sp)
    return return_from(frame.sp());
  if (thread_.goroutine == 0) return Step::ended;
  if (!thread_.is_on_goroutine(thread_.saved_sp)) return walk.truncate(kSwitching);
  if (duty == Duty::borrows_stack) return return_from(thread_.saved_sp);
  walk.return_to(thread_.saved_pc, thread_.saved_sp);
  return Step::stepped;
}

// It keeps a depth rather than an address, since a callback may move the goroutine's stack.
Step Walker::return_to_goroutine_from_c(Walk& walk, const Frame& frame) {
  constexpr uint64_t kMostRoom = 80;
  const auto return_from = [&](Address sp) { return return_through(walk, sp + frame.place.frame_size); };
  if (frame.interrupted) {
    // It may not have written those words yet.
    const bool has_switched = thread_.is_in_c && thread_.own_sp - frame.sp() < kMostRoom;
    return has_switched && thread_.is_on_goroutine(thread_.saved_sp) ? return_from(thread_.saved_sp)
                                                                     : walk.truncate(kSwitching);
  }
  const auto depth = walk.memory().word(frame.sp() + binary_->depth_slot());
  const auto g = walk.memory().word(frame.sp() + binary_->depth_slot() + kWord);
  if (!depth || !g) return walk.truncate(kNotCopied);
  if (*g == 0) return return_from(*depth);  // It was called on this stack, and that is where.
  return *g == thread_.goroutine ? return_from(thread_.stack_high - *depth) : walk.truncate(kSwitching);
}

// It has a frame of one size on each stack. The thread's begins with the address of the next such frame.
Step Walker::return_to_c(Walk& walk, const Frame& frame) {
  Address sp = frame.sp();
  const bool is_in_callback = thread_.is_known ? thread_.is_on_goroutine(sp) : !frame.place.is_before_move;
  if (is_in_callback) {
    // The goroutine's frame returns to where the goroutine left for C.
    const Address slot = sp + frame.place.frame_size;
    way_back_ = {walk.memory().word(slot).value_or(0), slot + kWord};
    // On a thread that C made, the goroutine starts here.
    const Place* caller = binary_->place(to_elf(way_back_.pc));
    const bool is_root = caller != nullptr && caller->duty == Duty::goroutine_root;
    if (is_root) goroutine_frames_ = walk.frames().size();
    if (!thread_.is_known) {
      walk.push(lost_frames_);
      const WayBack way = std::exchange(way_back_, {});
      return is_root ? Step::ended : resume(walk, way.pc, way.sp);
    }
    if (is_root) way_back_ = {};
    sp = next_callback_;
  }
  if (sp == next_callback_) next_callback_ = walk.memory().word(sp).value_or(0);
  return return_through(walk, sp + frame.place.frame_size);
}

Step Walker::leave_moved_frame(Walk& walk, const Frame& frame) {
  // Older epilogues restore the frame pointer before they free the frame.
  const auto is_freeing_frame = [&] {
    const DecodedInstruction next(binary_->code_at(to_elf(frame.registers.pc())), 0);
    return next.mnemonic() == ZYDIS_MNEMONIC_ADD && next.is_register(0, ZYDIS_REGISTER_RSP) &&
           next.immediate(1) == frame.place.frame_size;
  };
  if (frame.place.is_before_move || frame.place.frame_size == 0 || (frame.interrupted && is_freeing_frame()))
    return return_through(walk, frame.sp() + frame.place.frame_size);
  const Address slot = frame.registers.get(kFramePointer).value_or(0) + kWord;
  if (returns_to_go(walk, slot)) return return_through(walk, slot);
  if (way_back_.sp == thread_.vdso_sp && way_back_.sp != 0) return resume(walk, way_back_.pc, way_back_.sp);
  return walk.truncate(thread_.is_known ? kSwitching : kNotCopied);
}

bool Walker::returns_to_go(const Walk& walk, Address slot) {
  const auto pc = walk.memory().word(slot);
  return pc && binary_->place(to_elf(*pc - 1)) != nullptr;
}

// Where Go has noted that a goroutine goes on: after a call, or at the start of a function.
Step Walker::resume(Walk& walk, Address pc, Address sp) {
  walk.return_to(pc, sp);
  return binary_->is_function_start(to_elf(pc)) ? as_interrupted(walk, Step::stepped) : Step::stepped;
}

std::string_view Walker::first_function(Walk& walk) {
  const std::vector<WalkedFrame>& frames = walk.frames();
  for (size_t index = std::min(goroutine_frames_, frames.size()); index-- > 0;) {
    if (frames[index].vm_frame) continue;
    const std::string_view name = binary_->first_function(to_elf(frames[index].pc - (index == 0 ? 0 : 1)));
    if (!name.empty()) return name;
  }
  return {};
}

void Walker::finish(Walk& walk) {
  while (way_back_.sp != 0 && !walk.truncation().empty() && walk.frames().size() < Walk::kMaxFrames) {
    const WayBack way = std::exchange(way_back_, {});
    const Place* place = binary_->place(to_elf(way.pc));
    if (place == nullptr || place->duty == Duty::goroutine_root) break;
    walk.clear_truncation();
    walk.push(lost_frames_);
    for (Step last = resume(walk, way.pc, way.sp); last != Step::ended;) {
      last = step(walk);
      if (last == Step::not_mine) last = walk.step_native();
      if (walk.frames().size() >= Walk::kMaxFrames) last = walk.truncate("too many frames");
    }
  }
  std::string_view task;
  if (has_met_goroutine_ && thread_.labels != 0)
    task = labels_.task(walk.memory(), binary_->layout(), thread_.labels);
  if (task.empty()) task = first_function(walk);
  if (!task.empty()) walk.set_task(task);
}

}  // namespace hotline::go
