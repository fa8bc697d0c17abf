#include "capture/ptrace/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/error.h"
#include "capture/ptrace/overflow_trigger.h"
#include "capture/ptrace/stopped_thread_x86_64.h"

namespace hotline {
namespace {

constexpr Nanoseconds kScanInterval = 20 * kMillisecond;
constexpr Nanoseconds kScanIntervalPerThread = 200 * kMicrosecond;
constexpr size_t kMaxQueuedBytes = 64 << 20;

bool is_job_stop(int signal) {
  return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

uint32_t event_message(uint32_t tid) {
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &message);
  return message;
}

void wait_for_sigchld(Nanoseconds deadline) {
  sigset_t signals{};
  sigaddset(&signals, SIGCHLD);
  const timespec timeout = to_timespec(deadline - std::min(deadline, clock_now()));
  sigtimedwait(&signals, nullptr, &timeout);
}

}  // namespace

Tracer::Tracer(const TracerOptions& options, TracerMailbox& mailbox)
    : options_(options), mailbox_(mailbox), timer_(options.event.period) {
  if (!options.whole_subject) return;
  if (options.subject.held_child != 0) seize_process(options.subject.held_child);
  // Twice: a child that was forked just before its parent was seized is not in the first list.
  for (int pass = 0; pass < 2; ++pass) {
    for (const uint32_t pid : options.subject.list_processes()) seize_process(pid);
  }
}

void Tracer::seize_process(uint32_t pid) {
  const long flags = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                     (options_.whole_subject ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0);
  // Until a pass finds nobody new: a thread that is not yet ours may be starting others.
  for (bool found = true; std::exchange(found, false);) {
    for (const uint32_t tid : list_living_threads(pid)) {
      if (threads_.contains(tid)) continue;
      if (ptrace(PTRACE_SEIZE, tid, nullptr, flags) != 0) {
        const auto status = ProcessStatus::read(tid);
        const bool is_gone = !status || status->field("State").find_first_of("ZX") == 0;
        if (is_gone || status->number("TracerPid") == static_cast<uint64_t>(gettid())) continue;
        fail_not_permitted(tid);
      }
      Tracee& thread = add_tracee(pid, tid);
      if (thread.overflow && blocks_overflow_signal(thread)) thread.overflow = {};
      found = true;
    }
  }
}

Tracee& Tracer::add_tracee(uint32_t pid, uint32_t tid) {
  Tracee& thread = threads_.try_emplace(tid, pid, tid).first->second;
  if (++threads_by_process_[pid] == 1) post(TracerMailbox::Claim{pid, true});
  run_time_offset_ -= thread.run_time;
  thread.sampled = tid != held_child_;
  if (thread.sampled && options_.has_perf_events) start_overflow_signals(thread, options_.event);
  if (!thread.overflow) timer_.watch(tid);
  return thread;
}

void Tracer::remove_tracee(uint32_t tid) {
  const auto entry = threads_.extract(tid);
  if (!entry) return;
  Tracee& thread = entry.mapped();
  timer_.write_off(thread);
  run_time_offset_ += thread.run_time;
  if (--threads_by_process_[thread.pid] != 0) return;
  threads_by_process_.erase(thread.pid);
  post(TracerMailbox::Claim{thread.pid, false});
}

void Tracer::run() {
  while (serve_mailbox() && !command_ended_) {
    if (!timer_.is_waiting(threads_)) timer_.take_position(threads_);
    const Nanoseconds tick = timer_.next_tick();
    // A tick that was already due did not preempt anybody at a time of its own choosing.
    const bool will_sleep = clock_now() < tick;
    wait_for_sigchld(std::min(tick, next_scan_));
    if (clock_now() >= tick) will_sleep ? timer_.tick(threads_) : timer_.skip_tick();
    handle_stops();
    if (clock_now() >= next_scan_) scan();
  }
  let_go();
}

bool Tracer::serve_mailbox() {
  std::unique_lock lock(mailbox_.mutex);
  if (mailbox_.stop) return false;
  const std::vector<uint32_t> wanted = std::exchange(mailbox_.wanted, {});
  lock.unlock();
  for (const uint32_t pid : wanted) {
    try {
      seize_process(pid);
    } catch (const Error& error) {
      post(NoteEvent{std::string("a VM's own frames are missing: ") + error.what(), pid});
    }
  }
  return true;
}

void Tracer::scan() {
  Nanoseconds run_time = run_time_offset_;
  for (auto& [tid, thread] : threads_) {
    if (thread.overflow) check_overflow_signals(thread, options_.event);
    run_time += thread.run_time;
  }
  timer_.scan(threads_);
  if (const uint64_t missed = timer_.take_missed()) post(LossEvent{missed, "the tracer could not keep up"});
  next_scan_ = clock_now() + std::max(kScanInterval, kScanIntervalPerThread * threads_.size());
  const std::lock_guard lock(mailbox_.mutex);
  mailbox_.cpu_time = run_time;
}

// Detaching would take a stop of each thread, which wakes sleepers. Ending our thread takes none; it is
// only that no interrupt or signal of ours may be left on its way.
void Tracer::let_go() {
  for (auto& [tid, thread] : threads_) timer_.write_off(thread);
  scan();
  for (auto& [tid, thread] : threads_) {
    thread.overflow = {};
    thread.sampled = false;
  }
  const Nanoseconds deadline = clock_now() + kSecond;
  do {
    wait_for_sigchld(clock_now() + kMillisecond);
    handle_stops();
  } while (!command_ended_ && clock_now() < deadline && std::ranges::any_of(threads_, [](const auto& entry) {
    return entry.second.interrupt_weight != 0;
  }));
}

void Tracer::handle_stops() {
  // Bounded, so that a storm of signals cannot keep us from the timer and the mailbox.
  for (size_t handled = 0; handled <= 2 * threads_.size(); ++handled) {
    // WNOWAIT leaves a stop's signal with the kernel, which delivers it should we be killed right now.
    constexpr int kFlags = WEXITED | WSTOPPED | WNOHANG | __WALL | __WNOTHREAD;
    siginfo_t info{};
    if (waitid(P_ALL, 0, &info, kFlags | WNOWAIT) != 0 || info.si_pid == 0) return;
    const uint32_t tid = info.si_pid;
    if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) {
      on_stop(tid, info.si_status & 0xff, info.si_status >> 8);
      continue;
    }
    if (const auto found = threads_.find(tid); found != threads_.end())
      post_side_band(ExitEvent{found->second.pid, tid});
    remove_tracee(tid);
    // Its status is for the launcher to collect.
    if ((command_ended_ = tid == options_.subject.own_child)) return;
    waitid(P_PID, tid, &info, kFlags);
  }
  raise(SIGCHLD);
}

void Tracer::on_stop(uint32_t tid, int signal, int event) {
  if (event == PTRACE_EVENT_EXEC) return on_exec(tid);
  if (!threads_.contains(tid)) on_birth(0, tid);  // Its first stop may come before its creator's.
  Tracee& thread = threads_.at(tid);
  // Any stop uses up an interrupt.
  const int64_t weight = std::exchange(thread.interrupt_weight, 0);
  long passed_signal = 0;
  if (event == 0) {
    passed_signal = on_signal(thread, signal);
  } else if (event == PTRACE_EVENT_EXIT) {
    return on_exit(thread);
  } else if (event != PTRACE_EVENT_STOP) {
    on_birth(tid, event_message(tid));
  } else if (is_job_stop(signal)) {
    thread.job = Tracee::Job::stopped;
    ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);
    return;
  } else if (thread.job == Tracee::Job::stopped) {
    thread.job = Tracee::Job::continued;
  } else {
    // Our interrupt, or a SIGCONT, which stops every traced thread for a moment.
    thread.job = Tracee::Job::running;
    take_sample(thread, weight);
  }
  ptrace(PTRACE_CONT, tid, nullptr, passed_signal);
}

int Tracer::on_signal(Tracee& thread, int signal) {
  if (signal == kOverflowSignal && is_overflow_signal(thread)) {
    thread.signalled_since_check = true;
    thread.accounted_time += options_.event.period;
    take_sample(thread, thread.overflow ? 1 : 0);
    return 0;
  }
  // Untraced, a signal that is ignored would not have woken the thread. Stop and continue would have.
  const bool was_continued = std::exchange(thread.job, Tracee::Job::running) == Tracee::Job::continued;
  if (is_job_stop(signal) || (signal == SIGCONT && was_continued)) return signal;
  if (const auto stopped = StoppedThread::read(thread.tid)) stopped->restart_interrupted_call();
  return signal;
}

void Tracer::on_birth(uint32_t creator_tid, uint32_t tid) {
  const auto status = ProcessStatus::read(tid);
  // It may even have come and gone before its creator's stop.
  if (threads_.contains(tid) || (creator_tid != 0 && (!status || status->number("TracerPid") == 0))) return;
  const auto pid = static_cast<uint32_t>(status ? status->number("Tgid") : tid);
  const auto parent = static_cast<uint32_t>(pid == tid && status ? status->number("PPid") : pid);
  add_tracee(pid, tid);
  post_side_band(ForkEvent{pid, tid, parent, creator_tid});
}

void Tracer::on_exec(uint32_t pid) {
  held_child_ = 0;
  // Whichever thread called exec now has the process's id, and no others are left.
  remove_tracee(event_message(pid));
  remove_tracee(pid);
  if (gains_privileges(fmt::format("/proc/{}/exe", pid))) {
    post(NoteEvent{
        fmt::format("{} is setuid, and ran without its privileges because it was traced; run it with sudo",
                    read_thread_name(pid, pid))});
  }
  if (options_.whole_subject) post_side_band(NameEvent{pid, pid, add_tracee(pid, pid).name, true});
  ptrace(options_.whole_subject ? PTRACE_CONT : PTRACE_DETACH, pid, nullptr, nullptr);
}

void Tracer::on_exit(Tracee& thread) {
  const uint32_t tid = thread.tid;
  thread.read_run_time();
  if (!options_.has_perf_events && thread.was_sampled) {
    std::vector<MapsEntry> maps = read_maps(tid);
    const std::lock_guard lock(mailbox_.mutex);
    mailbox_.maps_at_exit[thread.pid] = std::move(maps);
  }
  post_side_band(ExitEvent{thread.pid, tid});
  remove_tracee(tid);
  ptrace(PTRACE_DETACH, tid, nullptr, nullptr);
}

void Tracer::take_sample(Tracee& thread, int64_t weight) {
  const auto stopped = StoppedThread::read(thread.tid);
  if (!stopped) return;
  stopped->restart_interrupted_call();
  if (weight == 0) return;
  if (thread.name != thread.posted_name)
    post_side_band(NameEvent{thread.pid, thread.tid, thread.posted_name = thread.name});
  thread.was_sampled = true;
  thread.stack.fs_base = stopped->fs_base();

  const std::lock_guard lock(mailbox_.mutex);
  Snapshot snapshot{
      .time = clock_now(), .pid = thread.pid, .tid = thread.tid, .thread_pointer = stopped->fs_base()};
  if (mailbox_.sample_bytes > kMaxQueuedBytes) {
    mailbox_.items.push_back(
        {snapshot.time, LossEvent{static_cast<uint64_t>(weight), "the recorder could not keep up"}});
    return;
  }
  stopped->fill(snapshot);
  const Bytes wire = mailbox_.recipes.copy(copier_, snapshot, thread.stack);
  mailbox_.sample_bytes += wire.size();
  mailbox_.items.push_back({snapshot.time, TracerMailbox::Sample{{wire.begin(), wire.end()}, weight}});
}

void Tracer::post(decltype(TracerMailbox::Item::content) content) {
  const std::lock_guard lock(mailbox_.mutex);
  mailbox_.items.push_back({clock_now(), std::move(content)});
}

void Tracer::post_side_band(Event event) {
  if (!options_.has_perf_events) post(std::move(event));
}

}  // namespace hotline
