#include "capture/ptrace/timer_trigger.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <utility>

namespace hotline {
namespace {

constexpr Nanoseconds kLatestWaking = 150 * kMicrosecond;
constexpr Nanoseconds kSwitchTime = 10 * kMicrosecond;
constexpr Nanoseconds kLongestUsualWait = 50 * kMicrosecond;
constexpr Nanoseconds kWidestJitter = 2 * kMillisecond;
// One that has run less is still on its way out of a wait, whose time-out must not start again.
// After a long one its caches are cold.
constexpr Nanoseconds kShortestRun = 20 * kMicrosecond;
constexpr Nanoseconds kShortestRunAfterLongWait = 100 * kMicrosecond;
constexpr Nanoseconds kLongWait = 10 * kMillisecond;
constexpr Nanoseconds kBirthplaceMemory = 50 * kMillisecond;
constexpr size_t kFewThreads = 8;
constexpr size_t kMostQuietCpus = 8;
// How far a thread's samples may run ahead of its run time, or behind. Holding it strictly to what it has
// earned would favour the ends of its bursts.
constexpr int64_t kLeewayInSamples = 2;
constexpr int64_t kSpread = 4;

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

void sort_and_merge(std::vector<int>& cpus) {
  std::ranges::sort(cpus);
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
}

}  // namespace

TimerTrigger::TimerTrigger(Family& family, Pace& pace) : family_(family), pace_(pace) {}

void TimerTrigger::change_thread() {
  wake_promptly();
  self_.emplace(getpid(), gettid());
  pinned_to_ = -1;
}

bool TimerTrigger::was_preempted(FamilyThread& thread, int cpu, std::optional<Nanoseconds> our_start) {
  const bool has_waited_long = thread.last_active + kLongWait < woke_at_;
  if (family_.read_counts(thread) < (has_waited_long ? kShortestRunAfterLongWait : kShortestRun))
    return false;
  // One that was waiting its turn stands where the scheduler left it, which is no fair point.
  const auto last_ran = our_start ? thread.probe.last_ran() : std::nullopt;
  // Our waking may take the CPU from it, and a stranger get it first. It then stopped in that very
  // nanosecond.
  was_overtaken_ = last_ran && *last_ran + waited_ == *our_start;
  const bool made_way = was_prompt() && (!last_ran || *last_ran + kSwitchTime >= *our_start);
  return (made_way || was_overtaken_) && family_.read_stat(thread) && thread.stat.state == 'R' &&
         thread.stat.cpu == cpu;
}

// False if somebody has had the CPU since we first got it. Also finds how long we waited for it.
bool TimerTrigger::is_first_turn() {
  const SchedulerCounts now = self_->counts().value_or(SchedulerCounts{});
  waited_ = now.run_delay - counts_before_sleep_.run_delay;
  return now.turns <= counts_before_sleep_.turns + 1;
}

// If we had to wait for the CPU, the scheduler may have chosen the moment rather than our timer, and it
// favours calls that read a clock. Most kernels count no wait at all for a thread that preempts another.
bool TimerTrigger::was_prompt() const { return waited_ <= (counts_no_wait_ ? 0 : kLatestWaking); }

FamilyThread* TimerTrigger::find_preempted() {
  woke_at_ = clock_now();
  waited_ = 0;
  family_.find_newcomers();
  const bool is_busy = family_.is_machine_busy();
  if (is_busy && !is_first_turn()) return nullptr;
  const auto our_start = is_busy ? self_->last_ran() : std::nullopt;
  const int cpu = sched_getcpu();
  // The likely ones first: whoever it is waits meanwhile.
  for (const bool likely : {true, false}) {
    for (FamilyThread* thread : family_.watched()) {
      const bool is_likely = thread->stat.state == 'R' && thread->stat.cpu == cpu;
      if (is_likely != likely || thread->read_at >= woke_at_ || !was_preempted(*thread, cpu, our_start))
        continue;
      return thread;
    }
    if (!was_prompt()) break;  // A long search would make us later still the next time.
  }
  return nullptr;
}

int64_t TimerTrigger::weigh(const FamilyThread& thread) {
  if (!is_first_turn() || !(was_prompt() || was_overtaken_)) return 0;
  counts_no_wait_ |= waited_ == 0;
  const auto period = static_cast<int64_t>(pace_.period());
  const int64_t owed = thread.owed_time() / period;
  pace_.add_chance(family_.run_time());
  const int64_t stride =
      thread.samples == 0 ? pace_.stride() : static_cast<int64_t>(pace_.achieved_interval()) / period;
  const int64_t leeway = kLeewayInSamples * pace_.stride();
  if (owed <= -leeway) return 0;
  // For one that may be gone before the next tick, chance must even things out.
  if (thread.samples == 0)
    return std::max<int64_t>((time_stood_for_ + between(0, period - 1)) / period, owed - leeway);
  // What is owed is spread over the next few samples, since one heavy sample would be noise.
  return stride + (std::max<int64_t>(owed - stride - leeway, 0) + kSpread - 1) / kSpread;
}

Nanoseconds TimerTrigger::between(Nanoseconds least, Nanoseconds most) {
  return std::uniform_int_distribution<Nanoseconds>(least, most)(random_);
}

void TimerTrigger::list_cpus() {
  busy_cpus_.clear();
  quiet_cpus_.clear();
  for (FamilyThread* thread : family_.watched()) {
    const bool has_run = thread->read_at < woke_at_ && family_.read_counts(*thread) != 0;
    if (has_run || thread->stat.state == 'R') family_.read_stat(*thread);
    if (!thread->is_gone) (thread->stat.state == 'R' ? busy_cpus_ : quiet_cpus_).push_back(thread->stat.cpu);
  }
  const Nanoseconds now = clock_now();
  for (const auto& [cpu, time] : family_.birthplaces()) {
    if (time + kBirthplaceMemory > now) busy_cpus_.push_back(cpu);
  }
  sort_and_merge(busy_cpus_);
  sort_and_merge(quiet_cpus_);
  std::erase_if(quiet_cpus_, [&](int cpu) { return std::ranges::binary_search(busy_cpus_, cpu); });
}

void TimerTrigger::prepare_tick() {
  // Only now do we know where they are: a thread that we let go takes an idle CPU if there is one.
  if (++place_in_round_ >= round_length() || family_.watched().size() <= kFewThreads) list_cpus();
  family_.sweep();
  family_.unwatch_unused_threads();
  if (round_length() == 0) {
    next_tick_ = UINT64_MAX;
    return;
  }
  if (place_in_round_ >= round_length()) place_in_round_ = 0;
  const bool is_quiet = place_in_round_ == busy_cpus_.size();
  move_to(is_quiet ? quiet_cpus_[++rounds_ % quiet_cpus_.size()] : busy_cpus_[place_in_round_]);
  const Nanoseconds mean = schedule(pace_.interval() / round_length());
  time_stood_for_ = mean * round_length() * (is_quiet ? std::min(quiet_cpus_.size(), kMostQuietCpus) : 1);
}

// A fixed period would beat with a periodic program. If we have had to wait for a CPU, we got it at a point
// of the program's making, and a tick soon after that would be in step with it too.
Nanoseconds TimerTrigger::schedule(Nanoseconds mean) {
  const Nanoseconds earlier_delay = counts_before_sleep_.run_delay;
  sleep_again();
  const Nanoseconds now = clock_now();
  if (counts_before_sleep_.run_delay > earlier_delay + kLongestUsualWait && mean < kWidestJitter) {
    next_tick_ = now + mean / 2 + between(0, kWidestJitter);
    return (mean + kWidestJitter) / 2;
  }
  next_tick_ = std::max(std::min(next_tick_, now) + between(mean / 2, mean * 3 / 2),
                        now + between(mean / 4, mean / 2));
  return mean;
}

void TimerTrigger::sleep_again() {
  time_before_sleep_ = clock_now(CLOCK_THREAD_CPUTIME_ID);
  counts_before_sleep_ = self_->counts().value_or(SchedulerCounts{});
}

Nanoseconds TimerTrigger::time_for_tick() const {
  return clock_now(CLOCK_THREAD_CPUTIME_ID) - time_before_sleep_;
}

void TimerTrigger::move_to(int cpu) {
  if (std::exchange(pinned_to_, cpu) == cpu) return;
  cpu_set_t destination{};
  CPU_SET(cpu, &destination);
  sched_setaffinity(0, sizeof destination, &destination);
}

}  // namespace hotline
