#include "capture/ptrace/timer_trigger.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>
#include <utility>

namespace hotline {
namespace {

constexpr Nanoseconds kWatchedAfterActivity = 500 * kMillisecond;
constexpr int64_t kHeaviestSample = 16;
// How far a thread's samples may run ahead of its run time, in periods. Holding it strictly to what it
// has earned would favour the ends of its bursts.
constexpr int64_t kAdvance = 2;

// A short time slice is how an ordinary user asks to preempt others on waking (Linux 6.12 and later).
void wake_promptly() {
  prctl(PR_SET_TIMERSLACK, 1);
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = 100 * kMicrosecond;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

TimerTrigger::TimerTrigger(Nanoseconds period) : period_(period) { wake_promptly(); }

void TimerTrigger::scan(Tracees& threads) {
  const Nanoseconds now = clock_now();
  watched_.clear();
  for (auto& [tid, thread] : threads) {
    if (thread.overflow || !thread.sampled) continue;
    const Nanoseconds before = thread.run_time;
    thread.read_run_time();
    if (thread.run_time != before) thread.last_active = now;
    if (thread.last_active + kWatchedAfterActivity > now) watch(tid);
  }
  if (watched_.empty()) next_tick_ = UINT64_MAX;
}

void TimerTrigger::watch(uint32_t new_thread) {
  watched_.push_back(new_thread);
  if (next_tick_ != UINT64_MAX) return;
  next_tick_ = clock_now();
  schedule();
}

void TimerTrigger::schedule() {
  // A fixed period would beat with a periodic program.
  const Nanoseconds mean = period_ / busy_cpus_;
  const Nanoseconds delay = std::uniform_int_distribution<Nanoseconds>(mean / 2, mean * 3 / 2)(random_);
  next_tick_ = std::max(next_tick_ + delay, clock_now() + mean / 4);
}

void TimerTrigger::tick(Tracees& threads) {
  const int cpu = sched_getcpu();
  const Nanoseconds now = clock_now();
  const auto period = static_cast<int64_t>(period_);
  runnable_.clear();
  for (const uint32_t tid : watched_) {
    const auto found = threads.find(tid);
    if (found == threads.end() || !found->second.sampled) continue;
    Tracee& thread = found->second;
    const Nanoseconds before = thread.run_time;
    thread.read_run_time();
    if (thread.run_time != before) thread.last_active = now;
    // The one that we have just preempted has always gained time. One that runs elsewhere shows it
    // at the kernel's next tick.
    constexpr Nanoseconds kLongestKernelTick = 10 * kMillisecond;
    if (thread.last_active + kLongestKernelTick < now) continue;
    const auto stat = thread.read_stat();
    if (!stat || stat->state != 'R') continue;
    runnable_.push_back(tid);
    thread.name = stat->name;

    const auto owed = static_cast<int64_t>(thread.run_time - thread.accounted_time);
    if (stat->cpu != cpu || thread.run_time == before || thread.interrupt_weight != 0 ||
        owed < (1 - kAdvance) * period || ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr) != 0) {
      continue;
    }
    const int64_t due = owed / period > kAdvance ? owed / period : 1;
    thread.interrupt_weight = std::min(due, kHeaviestSample);
    thread.accounted_time += due * period;
    missed_ += due - thread.interrupt_weight;
  }
  positioned_ = false;
  schedule();
  // A lone target runs into its stop at once. Sleeping for that would set and cancel a timer, which in a
  // virtual machine costs the target more than the copy does.
  if (runnable_.size() == 1 && is_waiting(threads)) sched_yield();
}

void TimerTrigger::write_off(Tracee& thread) {
  if (thread.overflow || !thread.sampled) return;
  const int64_t due =
      static_cast<int64_t>(thread.run_time - thread.accounted_time) / static_cast<int64_t>(period_);
  if (due > kAdvance) missed_ += due;
  thread.accounted_time = thread.run_time;
}

bool TimerTrigger::is_waiting(const Tracees& threads) const {
  return std::ranges::any_of(runnable_, [&](uint32_t tid) {
    const auto found = threads.find(tid);
    return found != threads.end() && found->second.interrupt_weight != 0;
  });
}

void TimerTrigger::take_position(const Tracees& threads) {
  if (std::exchange(positioned_, true)) return;
  // Only now do we know where they are: a thread that we let go takes an idle CPU if there is one.
  std::set<int> cpus;
  for (const uint32_t tid : runnable_) {
    const auto found = threads.find(tid);
    if (const auto stat = found != threads.end() ? found->second.read_stat() : std::nullopt)
      cpus.insert(stat->cpu);
  }
  busy_cpus_ = std::max<size_t>(cpus.size(), 1);
  if (cpus.empty()) return;
  const auto next = cpus.upper_bound(sched_getcpu());
  const int cpu = next != cpus.end() ? *next : *cpus.begin();
  if (std::exchange(pinned_to_, cpu) == cpu) return;
  cpu_set_t destination{};
  CPU_SET(cpu, &destination);
  sched_setaffinity(0, sizeof destination, &destination);
}

}  // namespace hotline
