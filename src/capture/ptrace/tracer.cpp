#include "capture/ptrace/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <thread>

#include "base/error.h"

namespace hotline {
namespace {

constexpr Nanoseconds kCensusInterval = 20 * kMillisecond;
constexpr Nanoseconds kCensusIntervalPerThread = 200 * kMicrosecond;
constexpr Nanoseconds kUsualWaitForStop = 500 * kMicrosecond;
constexpr size_t kMaxQueuedBytes = 64 << 20;
constexpr const char* kLoadingOrEnding = "the kernel was loading or ending the program";

void wait_for_sigchld(Nanoseconds deadline) {
  sigset_t signals{};
  sigaddset(&signals, SIGCHLD);
  const timespec timeout = to_timespec(deadline - std::min(deadline, clock_now()));
  sigtimedwait(&signals, nullptr, &timeout);
}

bool seize(uint32_t tid, long options = 0) { return ptrace(PTRACE_SEIZE, tid, nullptr, options) == 0; }

// A SIGCHLD that would have been discarded is kept for a traced thread, and if that is stopped it wakes
// another one, whose call then fails. So while we hold such a parent, its children's ends are reported to us
// instead.
bool needs_guard(const ThreadStat& stat) {
  return stat.thread_count > 1 && ((stat.caught_signals | stat.ignored_signals) >> (SIGCHLD - 1) & 1) == 0;
}

bool is_breakpoint_signal(uint32_t tid, int signal) {
  siginfo_t info{};
  return signal == kBreakpointSignal && ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info) == 0 &&
         info.si_code == POLL_IN;
}

// Then it has cut a call short, as it would have without us.
bool is_caught(uint32_t tid, int signal) {
  const auto stat = signal != 0 ? ThreadStat::read(tid) : std::nullopt;
  return stat && (stat->caught_signals >> (signal - 1) & 1) != 0;
}

}  // namespace

Tracer::Tracer(const TracerOptions& options, TracerMailbox& mailbox)
    : options_(options),
      mailbox_(mailbox),
      pace_(options),
      accounts_(mailbox, pace_),
      family_(options, mailbox, accounts_),
      timer_(family_, pace_) {}

void Tracer::run() {
  while (give_up_at_ == UINT64_MAX) std::thread(&Tracer::serve, this).join();
  family_.take_census(true);
}

void Tracer::serve() {
  kept_.clear();
  timer_.change_thread();
  if (clock_now() >= next_census_) take_census();
  timer_.prepare_tick();
  for (guarded_.clear(); !holds_.empty() || guarded_.empty();) {
    serve_mailbox();
    const bool is_ending = give_up_at_ != UINT64_MAX;
    if (is_ending && (holds_.empty() || clock_now() > give_up_at_)) return;
    const Nanoseconds due = is_ending ? UINT64_MAX : timer_.next_tick();
    if (clock_now() >= due) {  // It would not preempt anybody at a time of its own choosing.
      timer_.prepare_tick();
      continue;
    }
    wait_for_sigchld(due != UINT64_MAX ? due : next_census_);
    if (clock_now() >= due) {
      tick();
    } else {
      handle_stops();
      if (due == UINT64_MAX && clock_now() >= next_census_) {
        take_census();
        timer_.prepare_tick();
      }
      timer_.sleep_again();
    }
  }
}

void Tracer::serve_mailbox() {
  std::unique_lock lock(mailbox_.mutex);
  if (mailbox_.stop) give_up_at_ = std::min(give_up_at_, clock_now() + kSecond);
  const std::vector<uint32_t> wanted = std::exchange(mailbox_.wanted, {});
  const std::set<uint32_t> breaking = mailbox_.breaking;
  lock.unlock();
  for (const uint32_t pid : wanted) {
    try {
      family_.adopt(pid);
    } catch (const Error& error) {
      mailbox_.post(NoteEvent{std::string("a VM's own frames are missing: ") + error.what(), pid});
    }
  }
  keep_threads(breaking);
  lock.lock();
  if (std::exchange(mailbox_.keeping, breaking) != breaking) mailbox_.has_kept.notify_one();
  lock.unlock();
  if (!wanted.empty()) timer_.prepare_tick();
}

void Tracer::keep_threads(const std::set<uint32_t>& pids) {
  for (const auto& [tid, pid] : kept_) {
    if (!pids.contains(pid)) guarded_.emplace(tid, 0);
  }
  for (const uint32_t pid : pids) {
    const FamilyProcess* process = family_.find_process(pid);
    if (process == nullptr) continue;
    for (const FamilyThread* thread : process->threads) {
      const uint32_t tid = thread->tid;
      if (!thread->is_gone && !kept_.contains(tid) && seize(tid)) kept_[tid] = pid;
    }
  }
}

void Tracer::tick() {
  FamilyThread* thread = timer_.find_preempted();
  if (thread != nullptr) interrupt(*thread);
  handle_stops();
  const Nanoseconds for_sample = timer_.time_for_tick();
  const bool goes_on = !holds_.empty() || guarded_.empty();
  const bool takes_census = goes_on && clock_now() >= next_census_;
  if (takes_census) take_census();
  // The thread may wait for a census too, but the scheduler moves it away from a long one.
  if (thread != nullptr)
    pace_.add_tick(takes_census ? std::min(timer_.time_for_tick(), 2 * for_sample) : for_sample);
  if (goes_on) timer_.prepare_tick();
}

void Tracer::interrupt(FamilyThread& thread) {
  const FamilyProcess& process = *thread.process;
  // LeakSanitizer fails the program if it finds a thread taken.
  if (process.is_held || process.is_tracer || process.tracing_children != 0 || holds_.contains(thread.tid))
    return;
  const bool is_kept = kept_.contains(thread.tid);
  const bool is_guarded = !is_kept && needs_guard(thread.stat);
  if (is_guarded && !guard_children(thread)) return;
  const int64_t weight = timer_.weigh(thread);
  if (weight == 0) return;
  if (thread.stat.code_end == 0)
    return accounts_.write_off(thread, weight * pace_.period(), kLoadingOrEnding);
  if (!is_kept && !seize(thread.tid, is_guarded ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0)) return;
  ptrace(PTRACE_INTERRUPT, thread.tid, nullptr, nullptr);
  const Hold hold{process.pid, clock_now(), weight};
  // A lone target runs into its stop at once. Sleeping for that would set and cancel a timer, which in a
  // virtual machine costs the target more than the copy does.
  if (!family_.is_machine_busy()) sched_yield();
  const uint32_t tid = thread.tid;
  while (!handle_stop(tid, hold)) {
    if (clock_now() >= hold.since + kUsualWaitForStop) return void(holds_[tid] = hold);
    wait_for_sigchld(hold.since + kUsualWaitForStop);
  }
}

bool Tracer::guard_children(const FamilyThread& thread) {
  return std::ranges::all_of(thread.probe.children(), [&](uint32_t child) {
    if (kept_.contains(child)) return true;
    if (guarded_.contains(child) || seize(child)) return guarded_[child] = thread.tid, true;
    // One that we hold for another reason, or held a moment ago, could be let go at the wrong time.
    const auto status = ProcessStatus::read(child);
    const auto tracer = static_cast<pid_t>(status ? status->number("TracerPid") : 0);
    if (tracer != 0) return tgkill(getpid(), tracer, 0) != 0;
    if (seize(child)) guarded_[child] = thread.tid;
    return true;
  });
}

void Tracer::take_census() {
  family_.take_census(false);
  // A first thread that ends before the others neither stops nor is reported.
  std::erase_if(holds_, [&](const auto& entry) {
    const auto stat = ThreadStat::read(entry.first);
    return stat && stat->state == 'Z' && guarded_.emplace(entry.first, 0).second;
  });
  next_census_ = clock_now() + std::max(kCensusInterval, kCensusIntervalPerThread * family_.size());
}

void Tracer::handle_stops() {
  std::erase_if(holds_, [&](const auto& entry) { return handle_stop(entry.first, entry.second); });
  for (auto next = kept_.begin(); next != kept_.end();) {
    const uint32_t tid = (next++)->first;
    if (!holds_.contains(tid) && !guarded_.contains(tid)) handle_stop(tid, {});
  }
  if (holds_.empty()) return;
  // They cannot wait for the end of our thread, since the thread that we wait for may be waiting for them.
  std::erase_if(guarded_, [&](const auto& entry) {
    const auto& [child, parent] = entry;
    const bool is_held_back =
        child == options_.subject.own_child ||
        (holds_.contains(parent) && ThreadStat::read(child).value_or(ThreadStat{}).state != 't');
    return !is_held_back && handle_stop(child, {});
  });
}

bool Tracer::handle_stop(uint32_t tid, const Hold& hold) {
  // WNOWAIT leaves a stop's signal with the kernel, which delivers it should we be killed right now.
  constexpr int kFlags = WEXITED | WSTOPPED | WNOHANG | __WALL | __WNOTHREAD;
  siginfo_t info{};
  // A thread that calls exec takes its process's id.
  if (waitid(P_PID, tid, &info, kFlags | WNOWAIT) != 0) {
    kept_.erase(tid);
    return hold.pid == 0 || tid == hold.pid || handle_stop(hold.pid, hold);
  }
  if (info.si_pid == 0) return false;
  FamilyThread* thread = hold.weight != 0 ? family_.find(tid) : nullptr;
  if (info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED) {
    if (thread != nullptr) accounts_.write_off(*thread, hold.weight * pace_.period(), kLoadingOrEnding);
    kept_.erase(tid);
    // Waiting hands it on to its parent, but the command's status is for the launcher to collect.
    if (tid == options_.subject.own_child) {
      guarded_.emplace(tid, 0);
    } else {
      waitid(P_PID, tid, &info, kFlags);
    }
    return true;
  }
  const int event = info.si_status >> 8;
  if (unsigned long child = 0; event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) {
    if (ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &child) == 0) guarded_[child] = tid;
  }
  const bool is_kept = kept_.contains(tid);
  const bool is_hit = is_kept && is_breakpoint_signal(tid, info.si_status);
  const int signal = event == 0 && !is_hit ? info.si_status : 0;
  if (const auto stopped = StoppedThread::read(tid)) {
    if (!is_caught(tid, signal) && !stopped->resume_call())
      mailbox_.post(NoteEvent{
          "a sample cut a system call short, and the program has no vDSO with room to carry it on"});
    if (thread != nullptr) take_sample(*thread, *stopped, hold);
    if (FamilyThread* hitter = is_hit ? family_.find(tid) : nullptr)
      post_snapshot(*hitter, *stopped, Trigger::breakpoint, kWholeHit);
  }
  const bool is_group_stop = event == PTRACE_EVENT_STOP && (info.si_status & 0xff) != SIGTRAP;
  ptrace(!is_kept ? PTRACE_DETACH : is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, nullptr, signal);
  return true;
}

void Tracer::take_sample(FamilyThread& thread, const StoppedThread& stopped, const Hold& hold) {
  if (stopped.has_run_exec() && !family_.read_stat(thread)) return;
  int64_t weight = hold.weight;
  // It has finished a long call first, and so no other sample can have fallen in that.
  if (clock_now() - hold.since > pace_.interval()) {
    const auto gained = static_cast<int64_t>(family_.read_counts(thread) / pace_.period());
    weight = std::max(weight,
                      std::min(weight + gained, thread.owed_time() / static_cast<int64_t>(pace_.period())));
  }
  post_snapshot(thread, stopped, Trigger::event, accounts_.add_sample(thread, weight));
}

void Tracer::post_snapshot(FamilyThread& thread, const StoppedThread& stopped, Trigger trigger,
                           int64_t weight) {
  FamilyProcess& process = *thread.process;
  TracerMailbox::Sample sample{.weight = weight, .program = process.program};
  const bool is_young = !std::exchange(process.was_sampled, true) || clock_now() < process.young_until;
  if (is_young && !options_.has_perf_events) sample.maps = read_maps(thread.tid);
  thread.stack.main_stack_top = process.program.main_stack_top;
  thread.stack.fs_base = stopped.thread_pointer();

  const std::lock_guard lock(mailbox_.mutex);
  Snapshot snapshot{.time = clock_now(),
                    .pid = process.pid,
                    .tid = thread.tid,
                    .trigger = trigger,
                    .thread_pointer = stopped.thread_pointer()};
  if (mailbox_.sample_bytes > kMaxQueuedBytes) {
    if (trigger == Trigger::breakpoint) return;  // Its event has counted it.
    mailbox_.items.push_back(
        {snapshot.time, LossEvent{static_cast<uint64_t>(weight), "the recorder could not keep up"}});
    return;
  }
  stopped.fill(snapshot);
  const Bytes wire = mailbox_.recipes.copy(copier_, snapshot, thread.stack, process.forked_from);
  mailbox_.sample_bytes += wire.size();
  sample.wire.assign(wire.begin(), wire.end());
  mailbox_.items.push_back({snapshot.time, std::move(sample)});
}

}  // namespace hotline
