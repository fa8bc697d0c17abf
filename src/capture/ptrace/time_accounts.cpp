#include "capture/ptrace/time_accounts.h"

#include <sys/ptrace.h>

#include <algorithm>
#include <cmath>

namespace hotline {
namespace {

// A thread that is owed more than both will not get it.
constexpr int64_t kMostOwedSamples = 32;
constexpr int64_t kMostOwedTime = 50 * kMillisecond;
// More than this is too much for the next few brief threads to stand for.
constexpr int64_t kMostBriefTime = 250 * kMillisecond;

const char* why_never_sampled(uint32_t tid) {
  if (!may_trace(tid)) return "it is setuid or private, or may not be traced";
  const auto status = ProcessStatus::read(tid);
  return status && status->number("TracerPid") != 0 ? "a debugger traces it"
                                                    : "the tracer could not catch it running";
}

void account(FamilyThread& thread, Nanoseconds time) {
  thread.accounted_time += static_cast<int64_t>(time);
  thread.process->accounted_time += static_cast<int64_t>(time);
}

}  // namespace

// Reading memory takes the same permission as tracing, and disturbs nobody.
bool may_trace(uint32_t tid) {
  const bool has_ptrace = ptrace(PTRACE_SEIZE, 0, nullptr, nullptr) != 0 && errno == ESRCH;
  return has_ptrace && may_read_memory(tid);
}

int64_t TimeAccounts::add_sample(FamilyThread& thread, int64_t weight) const {
  constexpr int64_t kSpread = 8;
  FamilyProcess& process = *thread.process;
  const auto period = static_cast<int64_t>(pace_.period());
  if (thread.samples++ == 0 && thread.tid != process.pid &&
      thread.counts.run_time < pace_.interval() + kMillisecond) {
    const int64_t share = (process.brief_time / period + kSpread - 1) / kSpread;
    process.has_brief_samples = true;
    process.brief_time -= share * period;
    weight += share;
  }
  account(thread, weight * period);
  return weight;
}

void TimeAccounts::write_off(FamilyThread& thread, Nanoseconds time, const char* reason) const {
  account(thread, time);
  mailbox_.post(UnsampledEvent{thread.process->pid, thread.tid, time, reason});
}

void TimeAccounts::settle(FamilyProcess& process, bool is_last) const {
  const auto interval = static_cast<int64_t>(pace_.interval());
  const auto most_owed =
      std::max(kMostOwedSamples * static_cast<int64_t>(pace_.achieved_interval()), kMostOwedTime);
  int64_t missing = process.used_time() - process.accounted_time;
  for (FamilyThread* thread : process.threads) {
    if (thread->is_gone) continue;
    missing -= thread->owed_time();
    if (thread->owed_time() > (is_last ? 4 * interval : most_owed))
      write_off(*thread, thread->owed_time(), why_never_sampled(thread->tid));
  }
  // While brief threads are being caught, the next of them stand for those that were not.
  const bool is_of_threads = process.has_brief_samples && process.used_time() == process.own_time;
  process.brief_time =
      is_of_threads && !is_last && missing < kMostBriefTime ? std::max<int64_t>(missing, 0) : 0;
  if (process.brief_time != 0) return;
  // Whether a short thread is caught is a matter of chance, and so is what its samples add up to.
  const double noise =
      std::sqrt(static_cast<double>(process.samples_of_ended + 4)) * static_cast<double>(interval);
  if (static_cast<double>(missing) <= noise) return;
  process.accounted_time += missing;
  mailbox_.post(UnsampledEvent{process.pid, process.pid, static_cast<Nanoseconds>(missing),
                               "it ended between two samples"});
}

void TimeAccounts::pass_on(const FamilyProcess& process, FamilyProcess& parent) {
  const int64_t earlier = process.earlier_own_time + process.earlier_waited_time;
  parent.earlier_waited_time += earlier;
  parent.waited_time -= earlier;
  parent.ended_children_time += process.used_time();
  parent.accounted_time += process.accounted_time;
  parent.samples_of_ended += process.samples_of_ended;
}

}  // namespace hotline
