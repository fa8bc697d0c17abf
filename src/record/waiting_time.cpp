#include "record/waiting_time.h"

namespace hotline {

using To = SwitchEvent::To;

constexpr Nanoseconds kTick = 2 * kMillisecond;
constexpr Nanoseconds kIdleTick = 10 * kMillisecond;

WaitingTime::WaitingTime(Pipeline& pipeline, SleeperReader reader, Nanoseconds period, bool polls)
    : pipeline_(pipeline), reader_(std::move(reader)), period_(period), polls_(polls) {}

Nanoseconds WaitingTime::tick() {
  constexpr Nanoseconds kRestPerPolling = 10;
  const Nanoseconds mean =
      std::max(clock_now() - last_switch_ > kSecond ? kIdleTick : kTick, kRestPerPolling * polling_time_);
  // A fixed tick would beat with a periodic program.
  return std::uniform_int_distribution<Nanoseconds>(mean / 2, mean * 3 / 2)(random_);
}

void WaitingTime::on_event(Nanoseconds time, const Event& event) {
  if (const auto* change = std::get_if<SwitchEvent>(&event)) return on_switch(time, *change);
  if (const auto* exit = std::get_if<ExitEvent>(&event)) {
    if (auto entry = waiters_.extract(exit->tid)) {
      if (polls_) charge_state(entry.mapped(), time, true);
      charge_leftovers(entry.mapped(), time, true);
      locks_.forget_thread(exit->tid);
    }
  }
  if (const auto* birth = std::get_if<ForkEvent>(&event); birth != nullptr && !polls_)
    add_waiter({.pid = birth->pid, .tid = birth->tid, .state = To::preempted, .since = time});
  pipeline_.on_event(time, event);
}

void WaitingTime::on_snapshot(const Snapshot& snapshot) {
  if (snapshot.trigger != Trigger::event) return pipeline_.on_snapshot(snapshot);
  const Stack stack = pipeline_.walk(snapshot);
  pipeline_.add_sample(snapshot, stack);
  locks_.on_sample(snapshot, stack);
  const auto found = waiters_.find(snapshot.tid);
  if (found == waiters_.end()) return;
  Waiter& waiter = found->second;
  waiter.running_stack = stack;
  // The tracer samples a thread while it is stopped.
  waiter.stopped_by_us = waiter.state == To::asleep && !polls_;
  charge_preemption(waiter, snapshot.time);
}

// With a random head start, a thread that waits for less than a period gets a sample as often as is its due.
WaitingTime::Waiter& WaitingTime::add_waiter(Waiter waiter) {
  waiter.remainder = std::uniform_int_distribution<Nanoseconds>(0, period_ - 1)(random_);
  const uint32_t tid = waiter.tid;
  return waiters_.insert_or_assign(tid, std::move(waiter)).first->second;
}

void WaitingTime::charge_preemption(Waiter& waiter, Nanoseconds time, bool thread_ends) {
  if (waiter.preempted < (thread_ends ? 1 : period_)) return;
  Stack stack = pipeline_.with_leaf(waiter.running_stack.value_or(Stack{}), waiting_for_cpu_);
  stack.wait = WaitKind::cpu;
  charge(waiter, stack, std::exchange(waiter.preempted, 0), time);
}

// The latest reading may have met this sleep though it was meant for an earlier one.
void WaitingTime::end_sleep(Waiter& waiter, Nanoseconds time) {
  if (waiter.stopped_by_us) return locks_.forget_thread(waiter.tid);
  if (waiter.read_at > time) waiter.stack.reset();
  if (waiter.glimpse && waiter.glimpse->from <= time) {
    const UsualSleeps::Glimpse glimpse = *std::exchange(waiter.glimpse, std::nullopt);
    UsualSleeps& usual = waiter.usual_sleeps;
    if (waiter.stack) {
      usual.add(glimpse);
    } else if ((!usual.empty() || glimpse.stack.lock) && waiter.fell_asleep <= glimpse.until) {
      if (waiter.fell_asleep <= glimpse.from && glimpse.walked_at <= time) usual.add(glimpse);
      waiter.stack = usual.recognise(glimpse);
      if (!waiter.stack) usual.add_stranger(), waiter.stack = pipeline_.with_leaf({}, never_read_);
      waiter.read_at = time;
    }
  }
  locks_.on_wake_up(waiter.tid, waiter.stack ? &*waiter.stack : nullptr,
                    waiter.found_awake ? waiter.fell_asleep : time - kWakeUpTime, time);
}

void WaitingTime::on_switch(Nanoseconds time, const SwitchEvent& event) {
  last_switch_ = time;
  const auto found = waiters_.find(event.tid);
  const bool is_new = found == waiters_.end();
  // A thread switches out once more after its exit event.
  if (is_new && !pipeline_.processes().get(event.pid).target().thread_names.contains(event.tid)) return;
  Waiter& waiter = is_new ? add_waiter({.pid = event.pid, .tid = event.tid, .since = time}) : found->second;
  if (waiter.state == To::asleep) end_sleep(waiter, time);
  // Only a switch to running proves that a thread which we found was really off the CPU.
  if (!waiter.state_assumed || event.to == To::running) charge_state(waiter, time, true);
  waiter.state = event.to;
  waiter.since = waiter.fell_asleep = time;
  waiter.stack.reset();
  waiter.state_assumed = waiter.stopped_by_us = false;
  waiter.found_awake.reset();
  if (event.to == To::asleep) to_read_.push_back(event.tid);
}

void WaitingTime::charge_state(Waiter& waiter, Nanoseconds until, bool state_ends) {
  if (polls_) until = waiter.polled && waiter.stack ? std::min(until, waiter.polled->time) : 0;
  const bool has_stack = waiter.stack && waiter.read_at <= until;
  if (until <= waiter.since) return;
  if (waiter.stopped_by_us) return locks_.on_absence(waiter.pid, waiter.tid, {waiter.since, until}, nullptr);
  if (waiter.state == To::asleep && !has_stack && !state_ends) return;  // It will be read soon.
  const Nanoseconds length = until - std::exchange(waiter.since, until);
  if (waiter.state == To::running) return;
  // A brief sleep is not like a long one just because a long wait for a CPU followed it.
  const Nanoseconds awake = has_stack ? until : std::min(until, waiter.found_awake.value_or(until));
  locks_.on_absence(waiter.pid, waiter.tid,
                    {.from = polls_ ? waiter.fell_asleep : until - length,
                     .until = until,
                     .sleep = waiter.state == To::asleep ? awake - waiter.fell_asleep : 0,
                     .goes_on = !state_ends},
                    has_stack ? &*waiter.stack : nullptr);
  if (waiter.state == To::preempted) {
    waiter.preempted += length;
  } else if (!has_stack) {
    waiter.short_sleeps.add_missed(length);
    if (waiter.usual_sleeps.has_met_a_lock_since(until - kSecond)) brief_contenders_.push_back(waiter.tid);
  } else {
    charge(waiter, *waiter.stack, length, until);
    if (state_ends && !polls_)
      waiter.short_sleeps.add_caught(*waiter.stack, until - waiter.fell_asleep, waiter.reading, until);
  }
}

void WaitingTime::charge_leftovers(Waiter& waiter, Nanoseconds time, bool thread_ends) {
  if (waiter.polled) settle_polled(waiter);
  waiter.unexplained += waiter.short_sleeps.share_out(
      [&](const Stack& stack, Nanoseconds length, Nanoseconds end) { charge(waiter, stack, length, end); });
  if (waiter.unexplained >= (thread_ends ? 1 : period_)) {
    charge(waiter, waiter.usual_sleeps.wait_for_some_lock().value_or(pipeline_.with_leaf({}, never_read_)),
           std::exchange(waiter.unexplained, 0), time);
  }
  charge_preemption(waiter, time, thread_ends);
}

void WaitingTime::charge(Waiter& waiter, const Stack& stack, Nanoseconds length, Nanoseconds time,
                         Nanoseconds lasted_until) {
  const Nanoseconds owed = waiter.remainder + length;
  waiter.remainder = owed % period_;
  if (owed < period_) return;
  // In the middle of what it stands for, so that time filters are fair to it.
  const Snapshot wait{.time = time - length / 2,
                      .pid = waiter.pid,
                      .tid = waiter.tid,
                      .weight = static_cast<int64_t>(owed / period_),
                      .waiting = true};
  stack.lock ? locks_.add_wait(wait, stack, std::max(time, lasted_until)) : pipeline_.add_sample(wait, stack);
}

void WaitingTime::adopt_threads(Nanoseconds now) {
  const auto& processes = pipeline_.processes().all();
  // Those whose exit event was lost, or who took their process's id in an exec.
  absl::erase_if(waiters_, [&](const auto& entry) {
    const auto process = processes.find(entry.second.pid);
    if (process != processes.end() && process->second->target().thread_names.contains(entry.first))
      return false;
    locks_.forget_thread(entry.first);
    return true;
  });
  for (const auto& [pid, process] : processes) {
    for (const auto& [tid, name] : process->target().thread_names) {
      if (waiters_.contains(tid)) continue;
      add_waiter({.pid = pid,
                  .tid = tid,
                  .state = To::asleep,
                  .state_assumed = true,
                  .since = now,
                  .fell_asleep = now});
      to_read_.push_back(tid);
    }
  }
}

void WaitingTime::start_afresh(Nanoseconds now) {
  for (const auto& [tid, waiter] : std::exchange(waiters_, {})) locks_.forget_thread(tid);
  adopt_threads(now);
}

std::optional<WaitingTime::Stack> WaitingTime::read_stack(Waiter& waiter) {
  const Nanoseconds begun = clock_now();
  const auto snapshot = reader_.read(waiter.pid, waiter.tid, waiter.bounds);
  if (!snapshot) return std::nullopt;
  if (snapshot->registers.empty() && snapshot->kernel_frames.empty())
    return pipeline_.with_leaf({}, not_permitted_);
  if (polls_) {
    // One that has ended, or that the tracer holds.
    if (snapshot->registers.pc() == 0 || waiter.polled->probe.stat().value_or(ThreadStat{}).state == 't')
      return std::nullopt;
    refresh_mappings(*snapshot);
  }
  UsualSleeps::Glimpse& glimpse = waiter.glimpse.emplace(*snapshot, begun);
  if (const auto usual = waiter.usual_sleeps.recognise(glimpse); usual && usual->lock)
    locks_.glance(waiter.pid, *usual);
  Stack stack = pipeline_.walk(*snapshot);
  glimpse.stack = stack;
  glimpse.walked_at = clock_now();
  if (stack.lock) locks_.watch(waiter.pid, waiter.tid, stack, polls_ ? snapshot->time : waiter.fell_asleep);
  return stack;
}

void WaitingTime::poll_locks(Nanoseconds tick_start) {
  locks_.poll(tick_start, [&](uint32_t tid, Nanoseconds since) {
    const auto found = waiters_.find(tid);
    return found != waiters_.end() && found->second.stack && found->second.fell_asleep <= since;
  });
  for (const uint32_t tid : locks_.take_new_holders()) {
    if (const auto found = waiters_.find(tid); polls_ && found != waiters_.end())
      look_again_at(found->second);
  }
}

// A drain takes longer than many waits for a lock do.
void WaitingTime::glance_at_contenders() {
  constexpr size_t kMostGlances = 3;
  std::vector<uint32_t> tids = std::exchange(brief_contenders_, {});
  std::ranges::sort(tids);
  tids.erase(std::unique(tids.begin(), tids.end()), tids.end());
  std::ranges::shuffle(tids, random_);
  tids.resize(std::min(tids.size(), kMostGlances));
  for (const uint32_t tid : tids) {
    const auto found = waiters_.find(tid);
    if (found != waiters_.end() && !found->second.stack && read_stack(found->second))
      found->second.reading = {kTick, 0};
  }
}

void WaitingTime::read_sleepers(Nanoseconds drained_until) {
  const Nanoseconds tick_length = drained_until - std::exchange(last_tick_, drained_until);
  reader_.forget_maps();
  if (polls_) return poll_threads(clock_now()), poll_locks(drained_until);
  std::ranges::sort(to_read_);
  to_read_.erase(std::unique(to_read_.begin(), to_read_.end()), to_read_.end());
  for (const uint32_t tid : std::exchange(to_read_, {})) {
    const auto found = waiters_.find(tid);
    if (found == waiters_.end() || found->second.state != To::asleep) continue;
    Waiter& waiter = found->second;
    waiter.stack = read_stack(waiter);
    if (!waiter.stack) {
      if (waiter.state_assumed) waiter.state = To::running;
      waiter.found_awake = clock_now();
      continue;
    }
    // After the walk, in which a runtime may rely on the thread's holding still.
    waiter.read_at = clock_now();
    waiter.reading = {tick_length, waiter.read_at - drained_until};
  }
  poll_locks(drained_until);
}

void WaitingTime::settle(Nanoseconds drained_until) {
  for (auto& [tid, waiter] : waiters_) {
    charge_state(waiter, drained_until, false);
    charge_leftovers(waiter, drained_until);
  }
  locks_.settle(drained_until);
}

void WaitingTime::forget_stacks() {
  locks_.clear();
  for (auto& [tid, waiter] : waiters_) {
    waiter.stack = waiter.running_stack = std::nullopt;
    waiter.usual_sleeps = {};
    waiter.glimpse.reset();
    if (waiter.state == To::asleep) to_read_.push_back(tid);
  }
}

}  // namespace hotline
