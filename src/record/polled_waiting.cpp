// WaitingTime without switch events. The scheduler's counts tell how long a thread has slept since the last
// look, and that time goes to the sleeps in which it was found then and is found now.

#include "record/waiting_time.h"

namespace hotline {

void WaitingTime::poll_threads(Nanoseconds now) {
  adopt_threads(now);
  to_read_.clear();
  absl::erase_if(maps_read_at_, [&](const auto& entry) { return entry.second + 100 * kMillisecond < now; });
  for (auto& [tid, waiter] : waiters_) poll(waiter);
  polling_time_ = clock_now() - now;
}

void WaitingTime::poll(Waiter& waiter) {
  if (!waiter.polled) waiter.polled.emplace(ThreadProbe(waiter.pid, waiter.tid));
  Polled& polled = *waiter.polled;
  const auto counts = polled.probe.counts();
  const Nanoseconds now = clock_now();
  if (counts && waiter.stack && counts->turns == polled.counts.turns) return void(polled.time = now);
  charge_state(waiter, now, true);
  const std::optional<Stack> earlier = std::exchange(waiter.stack, std::nullopt);
  if (earlier) locks_.on_wake_up(waiter.tid, &*earlier, polled.time, now);
  waiter.state = SwitchEvent::To::running;
  if (!counts) return;

  last_switch_ = now;
  const SchedulerCounts before = std::exchange(polled.counts, *counts);
  const Nanoseconds length = now - std::exchange(polled.time, now);
  waiter.since = now;
  waiter.fell_asleep = last_tick_;
  waiter.stack = read_stack(waiter);
  // Its lock has been read too, which is much later than `now` if we were preempted.
  Nanoseconds slept_until = clock_now();
  // It may have woken while it was copied.
  if (waiter.stack && polled.probe.counts().value_or(SchedulerCounts{}).turns != counts->turns) {
    waiter.stack = waiter.glimpse ? waiter.usual_sleeps.recognise(*waiter.glimpse) : std::nullopt;
    locks_.forget_thread(waiter.tid);
    slept_until = now;
  } else if (waiter.stack && waiter.glimpse) {
    waiter.usual_sleeps.add(*waiter.glimpse);
  }
  if (waiter.stack) waiter.state = SwitchEvent::To::asleep;
  if (std::exchange(waiter.state_assumed, false)) return;

  // The counts of a thread that runs lag behind, so this may be too much now and too little next time.
  const auto ran = static_cast<int64_t>(counts->run_time - before.run_time);
  auto delayed = static_cast<int64_t>(counts->run_delay - before.run_delay);
  // As with switch events, a wait for a lock lasts until the thread runs.
  if (earlier && earlier->lock) delayed -= delayed / static_cast<int64_t>(counts->turns - before.turns);
  polled.slept += static_cast<int64_t>(length) - ran - delayed;
  polled.ran += ran;
  waiter.preempted += delayed;
  if (earlier || waiter.stack) {
    // Whether it waited for a CPU on waking or later is not known, so no line is given that time.
    waiter.running_stack.reset();
    charge_preemption(waiter, now);
  }
  if (polled.slept <= 0 || (!earlier && !waiter.stack)) return;
  const Nanoseconds slept = std::exchange(polled.slept, 0);
  const Nanoseconds of_earlier = !earlier ? 0 : waiter.stack ? slept / 2 : slept;
  if (earlier) charge(waiter, *earlier, of_earlier, now);
  if (waiter.stack) charge(waiter, *waiter.stack, slept - of_earlier, now, slept_until);
}

// To know that it still slept when its lock was read.
void WaitingTime::look_again_at(Waiter& holder) {
  if (!holder.stack || !holder.polled) return;
  Polled& polled = *holder.polled;
  if (polled.probe.counts().value_or(SchedulerCounts{}).turns == polled.counts.turns)
    polled.time = clock_now();
}

// What is left has met no sleep. A little of it is the counts' lag, and our own stops.
void WaitingTime::settle_polled(Waiter& waiter) {
  Polled& polled = *waiter.polled;
  const int64_t noise = std::exchange(polled.ran, 0) / 10 + static_cast<int64_t>(10 * kMillisecond);
  if (polled.slept > noise) waiter.unexplained += polled.slept;
  polled.slept = std::min<int64_t>(polled.slept, 0);
}

// Nothing announces mappings either, and a process that only sleeps gives the tracer no cause to look.
void WaitingTime::refresh_mappings(const Snapshot& sleeper) {
  const bool is_mapped =
      pipeline_.processes().get(sleeper.pid).target().mappings.find(sleeper.registers.pc()) != nullptr;
  if (maps_read_at_.try_emplace(sleeper.pid, sleeper.time).second || !is_mapped)
    pipeline_.processes().refresh(sleeper.pid);
}

}  // namespace hotline
