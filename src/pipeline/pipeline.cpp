#include "pipeline/pipeline.h"

#include <algorithm>

#include "capture/malloc/protocol.h"
#include "capture/wait_kinds_x86_64.h"

namespace hotline {
namespace {

using Call = Journal::Call;

bool is_unclaimed_generated_code(const WalkedFrame& frame) {
  return frame.pc != 0 && frame.mapping != nullptr && !frame.mapping->image && !frame.mapping->uncertain;
}

// The reasons of Walk::truncate_unreadable().
bool is_for_want_of_stack(const std::string& truncation) {
  return truncation.starts_with("stack ") || truncation.starts_with("a signal handler");
}

// The snapshot was taken inside malloc's sampler, whose frames are of no use. False if the walk ends there.
bool leave_sampler(Walk& walk) {
  const Mapping* sampler = walk.mapping();
  bool goes_on = true;
  while (goes_on && sampler != nullptr && walk.mapping() == sampler &&
         walk.frames().size() < Walk::kMaxFrames)
    goes_on = walk.step_native() == Step::stepped;
  walk.frames().clear();
  return goes_on;
}

// The time that the sampler itself takes is one frame. Where it only passes a call on, it has none.
void fold_sampler(Walk& walk) {
  static thread_local const Site sampler(named_frame("[malloc sampler]", FrameKind::stub));
  const auto is_samplers = [](const WalkedFrame& frame) {
    return frame.mapping != nullptr && frame.mapping->path.ends_with(malloc_link::kLibrary);
  };
  std::vector<WalkedFrame>& frames = walk.frames();
  const bool is_in_sampler = !frames.empty() && is_samplers(frames.front());
  std::erase_if(frames, is_samplers);
  if (is_in_sampler) frames.insert(frames.begin(), walk.frame_for(sampler));
}

// A label that tells requests apart stays.
std::shared_ptr<const AwaitedLock> look_for_lock(ObservedProcess& process, Walk& walk) {
  const Snapshot& sleeper = walk.snapshot();
  const SystemCall call = SystemCall::from(sleeper.registers);
  if (walk.label() != StringId::none || sleeper.is_32_bit || !(call.is_futex() || call.is_resumed()))
    return nullptr;
  std::optional<AwaitedLock> lock = process.find_lock(walk);
  if (!lock) return nullptr;
  lock->found_at = sleeper.time;
  walk.set_label(lock->name);
  walk.set_owner(process.holder_of(*lock).value_or(LockHolder{}).tid);
  // A robust mutex can look like a join.
  if (walk.wait() == WaitKind::unknown) walk.set_wait(WaitKind::lock);
  return std::make_shared<AwaitedLock>(std::move(*lock));
}

}  // namespace

Pipeline::Pipeline(const Runtimes& runtimes, const Options& options)
    : shared_{.runtimes = runtimes,
              .machine = *options.machine,
              .journal = options.journal,
              .follower = options.follower,
              .measures_memory = options.measures_memory,
              .breakpoints = options.breakpoints,
              .origin = options.origin,
              .own_children = options.own_children,
              .start_time = options.start_time},
      period_(options.period),
      on_short_copy_(options.on_short_copy),
      processes_(shared_, options.live,
                 [this](ObservedProcess& process, const Mapping& mapping, Nanoseconds time) {
                   if (mapping.recorded) record_code(process, mapping, time, true);
                 }) {
  if (options.carries_blocks) past_.emplace();
}

void Pipeline::on_event(Nanoseconds time, const Event& event) {
  const Journal::Entry entry(shared_.journal, Journal::TimedEvent{time, &event});
  std::visit(
      [&]<typename Kind>(const Kind& each) {
        if constexpr (std::is_same_v<Kind, LossEvent>) {
          shared_.collector.batch().losses.push_back({since_start(time), each.count, each.reason});
        } else if constexpr (std::is_same_v<Kind, NoteEvent>) {
          each.pid != 0 ? processes_.get(each.pid).note(each.text) : shared_.note(each.text);
        } else if constexpr (std::is_same_v<Kind, UnsampledEvent>) {
          add_unsampled(time, each);
        } else if constexpr (std::is_same_v<Kind, MissedHitsEvent>) {
          add_missed_hits(time, each);
        } else if constexpr (std::is_same_v<Kind, FreeEvent>) {
          processes_.get(each.pid).held_memory()->release(each.block);
        } else if constexpr (!std::is_same_v<Kind, SwitchEvent>) {
          processes_.on(time, each);
        }
      },
      event);
}

void Pipeline::on_snapshot(const Snapshot& snapshot) {
  snapshot.trigger == Trigger::event ? add_sample(snapshot, walk(snapshot)) : add_allocation(snapshot);
}

Pipeline::UnsampledRow& Pipeline::unsampled_row(const std::string& reason) {
  auto found = unsampled_.find(reason);
  if (found == unsampled_.end()) {
    const Site site(named_frame("[not sampled: " + reason + "]", FrameKind::activity));
    found = unsampled_.emplace(reason, UnsampledRow{site}).first;
  }
  return found->second;
}

// A remainder goes to whichever thread comes next, which is fair to each in proportion to its time.
void Pipeline::add_unsampled(Nanoseconds end, const UnsampledEvent& event) {
  if (period_ == 0) return;
  UnsampledRow& row = unsampled_row(event.reason);
  const auto weight = static_cast<int64_t>((row.remainder + event.time) / period_);
  row.remainder = (row.remainder + event.time) % period_;
  if (weight == 0) return;
  add_sample(
      {.time = end - std::min(end, event.time / 2), .pid = event.pid, .tid = event.tid, .weight = weight},
      with_leaf({}, row.site));
}

void Pipeline::record_code(ObservedProcess& process, const Mapping& mapping, Nanoseconds time,
                           bool unloaded) {
  mapping.recorded = true;
  if (!mapping.image) return;
  const CodeEvent event{.time = since_start(time),
                        .process = process.id(),
                        .start = mapping.start,
                        .size = mapping.end - mapping.start,
                        .file_offset = raw(mapping.file_offset),
                        .unloaded = unloaded};
  shared_.collector.batch().code.push_back({event, mapping.image});
}

const Site& Pipeline::truncation_site(const std::string& why) {
  auto found = truncations_.find(why);
  if (found == truncations_.end()) found = truncations_.emplace(why, Site(truncated_frame(why))).first;
  return found->second;
}

void Pipeline::push_user_frames(ObservedProcess& process, Walk& walk) {
  const Snapshot& snapshot = walk.snapshot();
  for (size_t i = 0; i < snapshot.user_frames.size(); ++i) {
    const Address address = snapshot.user_frames[i] - (i == 0 ? 0 : 1);
    const Mapping* mapping = process.target().mappings.find(address);
    const SiteFrames generated =
        mapping == nullptr || !mapping->image ? process.symbolize(address) : SiteFrames{};
    frames_.push_back({.location = generated.empty() ? native_.locate(mapping, address)
                                                     : shared_.collector.location(generated),
                       .mapping = mapping,
                       .pc = generated.empty() ? snapshot.user_frames[i] : 0});
  }
  if (snapshot.callers_missing && snapshot.memory.empty()) walk.truncate("callers were not recorded");
  if (!snapshot.user_frames.empty() || snapshot.registers.empty()) return;

  // The kernel is still loading the program: its own frames are the whole stack.
  if (process.in_exec && !snapshot.kernel_frames.empty() &&
      (walk.mapping() == nullptr || snapshot.memory.empty()))
    return;
  process.in_exec = false;
  if (snapshot.is_32_bit) {
    frames_.push_back({.location = native_.locate(walk.mapping(), walk.pc()), .mapping = walk.mapping()});
    walk.truncate("32-bit code is not unwound");
    return;
  }
  if (snapshot.trigger == Trigger::malloc && !leave_sampler(walk)) return;
  process.unwind(walk);
  // perf's copy ends at a page that was never touched, as in a large unused local. Reading that page
  // from here maps the kernel's shared zero page there, and later copies pass it.
  constexpr uint64_t kPerfStackCopy = 64 << 10;
  if (const auto [start, size] = walk.uncopied_stack(); size != 0 && size <= kPerfStackCopy)
    process.target().memory.read_bytes(start, size);
}

Pipeline::WalkedStack Pipeline::walk(const Snapshot& snapshot) {
  const Journal::Entry entry(shared_.journal, &snapshot);
  ObservedProcess& process = processes_.get(snapshot.pid);
  process.poll(round_);
  return walk_frames(process, snapshot);
}

Pipeline::WalkedStack Pipeline::walk_frames(ObservedProcess& process, const Snapshot& snapshot) {
  Collector& collector = shared_.collector;
  const bool is_time = snapshot.trigger == Trigger::event;
  frames_.clear();
  Walk walk(snapshot, process.target(), native_, collector, frames_);
  push_user_frames(process, walk);
  if (shared_.measures_memory) fold_sampler(walk);
  for (const WalkedFrame& frame : frames_) {
    if (frame.mapping != nullptr && !frame.mapping->recorded)
      record_code(process, *frame.mapping, frame.mapping->time, false);
  }
  if (frames_.empty() && snapshot.kernel_frames.empty() && walk.truncation().empty())
    walk.truncate("no frames were captured");
  if (!walk.truncation().empty()) walk.push(truncation_site(walk.truncation()));
  if (on_short_copy_ && is_time && !snapshot.waiting && is_for_want_of_stack(walk.truncation()))
    on_short_copy_(snapshot.pid);

  const std::shared_ptr<const AwaitedLock> lock = snapshot.waiting ? look_for_lock(process, walk) : nullptr;
  WalkedStack walked{.task = walk.task(), .label = walk.label(), .wait = walk.wait(), .lock = lock};
  if (walked.wait == WaitKind::unknown) walked.wait = snapshot.wait;
  if (walk.owner() != 0) walked.owner = process.thread(walk.owner()).id;
  if (is_time && std::ranges::any_of(frames_, is_unclaimed_generated_code))
    walked.late_names = process.late_names();
  walked.stack =
      walked.late_names ? held_stack() : collector.stack(frames_, process.thread(snapshot.tid).hint);
  for (size_t i = snapshot.kernel_frames.size(); i-- > 0;) {
    extend(walked, collector.kernel_location(snapshot.kernel_frames[i] - (i == 0 ? 0 : 1)));
  }
  return walked;
}

StackId Pipeline::held_stack() {
  StackId stack{};
  for (size_t i = frames_.size(); i-- > 0;) {
    const WalkedFrame& frame = frames_[i];
    stack = held_.stack(stack, frame, is_unclaimed_generated_code(frame) ? frame.pc - (i == 0 ? 0 : 1) : 0);
  }
  return stack;
}

void Pipeline::extend(WalkedStack& walked, LocationId callee) {
  const WalkedFrame frame{.location = callee};
  walked.stack =
      walked.late_names ? held_.stack(walked.stack, frame) : shared_.collector.stack(walked.stack, frame);
}

Pipeline::WalkedStack Pipeline::with_leaf(WalkedStack stack, const Site& leaf) {
  extend(stack, shared_.collector.location(leaf));
  return stack;
}

Sample Pipeline::sample_of(const Snapshot& snapshot, const WalkedStack& stack) {
  const ThreadId thread = processes_.get(snapshot.pid).thread(snapshot.tid).id;
  return {.time = since_start(snapshot.time),
          .weight = snapshot.weight,
          .stack = stack.stack,
          .thread = thread,
          .task = stack.task,
          .state = snapshot.waiting ? ThreadState::waiting : ThreadState::running,
          .wait = snapshot.waiting ? stack.wait : WaitKind{},
          .label = stack.label,
          .owner = stack.owner};
}

void Pipeline::add_sample(const Snapshot& snapshot, const WalkedStack& stack) {
  add_sample(sample_of(snapshot, stack), snapshot.time, stack.late_names);
}

void Pipeline::add_sample(Sample sample, Nanoseconds time, const std::shared_ptr<LateNames>& late_names) {
  sample.time = since_start(time);
  if (late_names) {
    held_.hold(sample, time, late_names);
  } else {
    shared_.collector.batch().samples.push_back(sample);
  }
}

void Pipeline::next_round() {
  const Journal::Entry entry(shared_.journal, Call{Call::To::next_round});
  ++round_;
}

void Pipeline::poll_all() {
  const Journal::Entry entry(shared_.journal, Call{Call::To::poll_all});
  for (const auto& [pid, process] : processes_.all()) process->poll(round_);
}

bool Pipeline::can_wait() const {
  return std::ranges::all_of(processes_.all(), [](const auto& entry) { return entry.second->can_wait(); });
}

void Pipeline::add_figures() {
  for (const auto& [pid, process] : processes_.all()) process->end_profile();
}

void Pipeline::settle() {
  const Journal::Entry entry(shared_.journal, Call{Call::To::settle});
  held_.release(shared_, true);
  add_figures();
  if (std::exchange(rough_excess_, 0) > 0)
    shared_.note(
        "allocation was too fast to watch all the time, so the total of bytes may be off by half; shares "
        "hold");
}

Batch Pipeline::take_batch() {
  const Journal::Entry entry(shared_.journal, Call{Call::To::take_batch});
  hits_.clear();
  processes_.sweep();
  // A file is read faster than it was written, so waiting is pointless until its end.
  if (!shared_.origin) held_.release(shared_, false);
  if (past_) past_->add(shared_.collector.batch());
  return shared_.collector.take_batch();
}

void Pipeline::restart(Nanoseconds start_time) {
  const Journal::Entry entry(shared_.journal, Call{Call::To::restart, start_time});
  shared_.start_time = start_time;
  hits_.clear();
  if (past_) past_->add(shared_.collector.batch());
  shared_.collector.restart();
  shared_.notes.clear();
  held_ = {};
  native_.forget_locations();
  for (const auto& [pid, process] : processes_.all()) {
    process->begin_profile();
    if (past_) {
      carry_blocks(*process, *past_);
    } else {
      *process->held_memory() = {};
    }
  }
  if (past_) past_.emplace();
}

}  // namespace hotline
