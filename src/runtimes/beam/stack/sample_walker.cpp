#include "runtimes/beam/stack/sample_walker.h"

#include <algorithm>

namespace hotline::beam {
namespace {

constexpr std::string_view kNoProcessCopy = "Erlang callers need --capture bpf or ptrace";
constexpr std::string_view kLostStack = "Erlang stack not copied";

}  // namespace

void SampleWalker::begin(const Walk& walk, std::optional<SchedulerThread> thread) {
  const bool copied = walk.snapshot().followed_recipe;
  thread_ = thread;
  scheduler_ = copied && thread ? walk.memory().read<SchedulerRecord>(thread->record) : std::nullopt;
  moment_ = code_.index().moment(walk.snapshot().time,
                                 copied ? walk.memory().word(vm_.purger_reductions) : std::nullopt);
  reached_generated_code_ = false;
  beneath_ = kit::Beneath::builtin;
}

CodeFrame SampleWalker::frame_at_hand(const Walk& walk) {
  const Address address = walk.code_address();
  CodeBlock* block = code_.find(address, moment_, walk.target().mappings);
  return {block, block != nullptr ? block->routine_at(address) : nullptr, address};
}

Step SampleWalker::step(Walk& walk) {
  const Mapping* mapping = walk.mapping();
  if (mapping != nullptr && mapping->image && mapping->image->elf) return Step::not_mine;
  const CodeFrame frame = frame_at_hand(walk);
  if (frame.routine != nullptr) return walk_generated(walk, frame);
  if (!code_.is_generated(frame.address, walk.target().mappings)) return Step::not_mine;

  reached_generated_code_ = true;
  walk.push(code_.unknown_code());
  take_process(walk, scheduler_ ? scheduler_->process : 0);
  return walk.truncate("unknown Erlang code");
}

// Also makes it the sample's task.
std::optional<ProcessView> SampleWalker::take_process(Walk& walk, Address address) {
  const auto process = scheduler_ ? ProcessView::find(address, vm_.process, walk.memory()) : std::nullopt;
  if (!process || !is_pid(process->pid())) return std::nullopt;
  const KnownNames::Task& task = names_.task(*process, walk.memory());
  walk.set_task(task.name);
  walk.set_label(task.pid);
  return process;
}

Step SampleWalker::walk_generated(Walk& walk, const CodeFrame& frame) {
  reached_generated_code_ = true;
  Address address = scheduler_ ? scheduler_->process : 0;
  if (address != 0 && address == scheduler_->match_process) {
    address = walk.registers().get(kProcessRegister).value_or(0);
  }
  const auto process = take_process(walk, address);
  const ErlangStack stack(walk, code_, moment_, nullptr);
  const Role role = frame.routine->role;

  if (role == Role::process_exit) {
    walk.push(frame.site());
    return Step::ended;
  }
  // A process that exits lets go of its scheduler while it is still in C.
  if (role == Role::scheduler_loop || (scheduler_ && scheduler_->process == 0)) {
    stack.push(frame);
    // The loop saves a process's state before it calls anything.
    return process && !walk.interrupted() ? walk_suspended(walk, *process, true) : end_in_scheduler(walk);
  }
  return walk_running(walk, frame, process ? &*process : nullptr);
}

Step SampleWalker::walk_running(Walk& walk, const CodeFrame& frame, const ProcessView* process) {
  const ErlangStack stack(walk, code_, moment_, process);
  const Role role = frame.routine->role;
  const size_t native_frames = walk.interrupted() ? 0 : walk.frames().size();
  const bool collecting =
      role == Role::collects_garbage || (process != nullptr && process->is_collecting_garbage());
  if (!frame.is_function()) stack.push(frame);
  if (collecting) walk.push(garbage_collection_);
  if (frame.is_function()) stack.push(frame);
  if (native_frames > 0) push_builtin(walk, role, process, native_frames);

  const Registers& registers = walk.registers();
  const auto frame_register = registers.get(kFrameRegister);
  if (walk.interrupted() && !is_on_c_stack(registers))
    return stack.push_callers(frame, walk.sp(), frame_register);

  if (!scheduler_) return walk.truncate(kNoProcessCopy);
  const SavedStack saved = frame.block->saved_stack(walk.pc());
  const auto sp = saved == SavedStack::in_register ? frame_register : std::nullopt;
  if (process == nullptr || (saved != SavedStack::in_process && !sp)) return walk.truncate(kLostStack);
  return stack.push_callers(frame, sp.value_or(process->stack_top()), frame_register);
}

// A BIF or NIF has no frame on the Erlang stack.
void SampleWalker::push_builtin(Walk& walk, Role role, const ProcessView* process, size_t native_frames) {
  const Site* site = nullptr;
  if (role == Role::calls_light_bif) {
    const auto export_entry = walk.memory().word(walk.sp() + vm_.light_bif.export_above_c_stack);
    if (export_entry) site = names_.builtin_of_export(*export_entry);
  } else if (process != nullptr &&
             (role == Role::calls_heavy_bif || (role == Role::calls_nif && native_frames > 1))) {
    // For a NIF it is the outermost C function that notes which one, before it calls anything.
    if (const auto function = walk.memory().read<Mfa>(process->current_function()))
      site = names_.builtin(*function);
  }
  if (site != nullptr) walk.push(*site);
  if (role != Role::calls_light_bif && role != Role::calls_heavy_bif && role != Role::calls_nif)
    beneath_ = kit::Beneath::instruction;
}

// For a process that is scheduled in, but whose registers are not in the CPU's.
Step SampleWalker::walk_suspended(Walk& walk, const ProcessView& process, bool in_scheduler) {
  const ErlangStack stack(walk, code_, moment_, &process);
  const bool collecting = process.is_collecting_garbage();
  if (collecting || in_scheduler) walk.push(collecting ? garbage_collection_ : scheduling_);

  const CodeFrame frame = stack.frame_resuming_at(process.pc());
  if (frame.routine != nullptr &&
      (frame.is_function() || frame.block == vm_.stubs.get() || frame.routine->role == Role::process_exit)) {
    walk.push(frame.site());
    if (frame.routine->role == Role::process_exit) return Step::ended;
  } else if (frame.routine == nullptr && code_.is_generated(process.pc(), walk.target().mappings)) {
    walk.push(code_.unknown_code());
  } else if (const auto function = walk.memory().read<Mfa>(process.current_function())) {
    // It will resume in a BIF or NIF, or by a call that one of those has asked for.
    if (const Site* site = names_.builtin(*function)) walk.push(*site);
  }
  return stack.scan(process.stack_top());
}

// A scheduler without a process spins in scheduler_wait(), and then on its event. But it also handles
// timers, I/O and housekeeping from there, and that is work.
bool SampleWalker::is_busy_waiting(Walk& walk) const {
  constexpr ptrdiff_t kFramesToSchedulerWait = 2;
  const auto sleep = scheduler_ ? walk.memory().read<SleepRecord>(scheduler_->sleep_record) : std::nullopt;
  if (!sleep || (sleep->flags & SleepRecord::kWaiting) == 0) return false;
  const Mapping* emulator = walk.target().mappings.find(vm_.erts_schedule);
  const auto is_shown_in_emulator = [&](const WalkedFrame& frame) {
    return frame.mapping == emulator && !frame.vm_frame;
  };
  return (sleep->flags & SleepRecord::kOnItsEvent) != 0 ||
         std::ranges::count_if(walk.frames(), is_shown_in_emulator) <= kFramesToSchedulerWait;
}

Step SampleWalker::end_in_scheduler(Walk& walk) const {
  walk.push(walk.snapshot().waiting ? sleeping_ : is_busy_waiting(walk) ? busy_waiting_ : scheduling_);
  return Step::ended;
}

void SampleWalker::finish(Walk& walk) {
  if (thread_ && !reached_generated_code_ && !walk.frames().empty()) {
    if (thread_->kind != SchedulerKind::normal) {
      finish_dirty(walk);
    } else if (!walk.truncation().empty()) {
      resume_above_c_stack(walk);
    }
  }
  hide_emulator(walk);
}

// The emulator's C frames are part of the line, BIF or activity above them. With none above, they stay.
void SampleWalker::hide_emulator(Walk& walk) const {
  const Mapping* emulator = walk.target().mappings.find(vm_.erts_schedule);
  const auto above =
      std::ranges::find_if(walk.frames(), [](const WalkedFrame& frame) { return frame.pc == 0; });
  if (above == walk.frames().end() || emulator == nullptr) return;
  kit::hide_vm_frames({walk.frames().begin(), above}, emulator->image.get(), beneath_);
}

// Native unwinding failed, as in a NIF without unwind tables. Generated code always calls C from the
// same place on the C stack, so its return address can be found nonetheless.
void SampleWalker::resume_above_c_stack(Walk& walk) {
  const auto return_address = scheduler_ ? walk.memory().word(scheduler_->c_stack_top - 8) : std::nullopt;
  const Registers& sampled = walk.snapshot().registers;
  if (!scheduler_ || !return_address || sampled.sp() > scheduler_->c_stack_top - 8) return;
  walk.resume_at({});
  walk.return_to(*return_address, scheduler_->c_stack_top);
  const CodeFrame frame = frame_at_hand(walk);
  if (frame.routine == nullptr || frame.block->caller(*return_address).site == nullptr) return;
  walk.clear_truncation();
  walk.push(lost_native_frames_);
  walk_generated(walk, frame);
}

bool SampleWalker::calls_erts_schedule(const WalkedFrame& frame) const {
  constexpr size_t kBefore = 8;
  if (frame.mapping == nullptr || !frame.mapping->image || !frame.mapping->image->elf) return false;
  const Address start = frame.pc - kBefore;
  const auto called =
      called_offset(frame.mapping->image->elf->bytes_at(frame.mapping->to_elf(start)), kBefore);
  return called && start + *called == vm_.erts_schedule;
}

// A dirty scheduler runs no generated code. Its C stack starts with libc's thread start, then the
// VM's wrapper, its thread function and its loop; the process's stack takes the place of those.
void SampleWalker::finish_dirty(Walk& walk) {
  constexpr size_t kStartFramesInVm = 3;
  std::vector<WalkedFrame>& frames = walk.frames();
  const bool in_scheduler = std::any_of(frames.begin(), frames.end(),
                                        [&](const WalkedFrame& frame) { return calls_erts_schedule(frame); });
  if (!walk.truncation().empty()) {
    if (!scheduler_) return;
    walk.clear_truncation();
    walk.push(lost_native_frames_);
  } else {
    const Mapping* emulator = walk.target().mappings.find(vm_.erts_schedule);
    size_t count = frames.size();
    while (count > 0 && frames[count - 1].mapping != emulator) --count;
    if (count < kStartFramesInVm) return;
    frames.resize(count - kStartFramesInVm + 1);
    frames.back().vm_frame = frames.size() > 1;
  }

  if (const auto process = take_process(walk, scheduler_ ? scheduler_->process : 0)) {
    walk_suspended(walk, *process, in_scheduler);
  } else if (scheduler_ || in_scheduler) {
    end_in_scheduler(walk);
  } else {
    walk.truncate(kNoProcessCopy);
  }
}

}  // namespace hotline::beam
