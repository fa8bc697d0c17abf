#include "capture/ptrace/family.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/clock.h"

namespace hotline {
namespace {

constexpr Nanoseconds kWatchedAfterActivity = 500 * kMillisecond;
constexpr size_t kAlwaysWatched = 16;
constexpr Nanoseconds kYouth = 30 * kMillisecond;
constexpr uint32_t kMostNewIds = 64;

bool has_ended(const std::optional<ThreadStat>& stat) {
  return !stat || stat->state == 'Z' || stat->state == 'X';
}

int64_t waited_time_of(const ThreadStat& stat) {
  return static_cast<int64_t>(from_clock_ticks(stat.children_ticks));
}

// Another Hotline holds a thread for microseconds, and a debugger for good.
bool has_lasting_tracer(uint32_t tid) {
  for (int look = 0; look < 5; ++look, usleep(1000)) {
    const auto status = ProcessStatus::read(tid);
    if (!status || status->number("TracerPid") == 0) return false;
  }
  return true;
}

}  // namespace

Family::Family(const TracerOptions& options, TracerMailbox& mailbox, const TimeAccounts& accounts)
    : options_(options), mailbox_(mailbox), accounts_(accounts) {
  find_newcomers();
  if (!options.whole_subject) return;
  if (const uint32_t command = options.subject.held_child; command != 0) {
    adopt(command);
    if (const auto found = processes_.find(command); found != processes_.end()) found->second.is_held = true;
  }
  for (const uint32_t pid : options.subject.list_processes()) adopt(pid);
}

void Family::adopt(uint32_t pid) {
  const std::vector<uint32_t> tids = list_living_threads(pid);
  const auto stat = tids.empty() ? std::nullopt : ThreadStat::read(tids.front());
  if (processes_.contains(pid)) remove_ended_processes();  // It may have run another program.
  if (!stat || processes_.contains(pid)) return;
  if (!may_trace(tids.front()) || has_lasting_tracer(tids.front())) fail_not_permitted(tids.front());
  FamilyProcess& process = add_process(pid, *stat, false);
  for (const uint32_t tid : tids) {
    if (const auto each = ThreadStat::read(tid)) add_thread(process, tid, *each, false);
  }
}

FamilyProcess& Family::add_process(uint32_t pid, const ThreadStat& stat, bool is_new) {
  FamilyProcess& process = processes_[pid] = {.pid = pid,
                                              .parent = stat.parent,
                                              .start_ticks = ThreadStat::read(pid).value_or(stat).start_ticks,
                                              .program = ProgramIdentity::of(stat),
                                              .young_until = is_new ? clock_now() + kYouth : 0};
  if (clock_getcpuclockid(static_cast<pid_t>(pid), &process.clock) != 0) process.has_ended = true;
  if (!is_new) {
    process.earlier_own_time = static_cast<int64_t>(clock_now(process.clock));
    process.earlier_waited_time = waited_time_of(stat);
  }
  mailbox_.post(TracerMailbox::Claim{pid, true});
  return process;
}

void Family::add_thread(FamilyProcess& process, uint32_t tid, const ThreadStat& stat, bool is_new) {
  const auto [entry, is_added] =
      threads_.try_emplace(tid, FamilyThread{tid, &process, {process.pid, tid}, stat});
  if (!is_added) return;
  FamilyThread& thread = entry->second;
  process.threads.push_back(&thread);
  if (is_new) {
    birthplaces_[stat.cpu] = clock_now();
  } else {
    thread.counts = thread.probe.counts().value_or(SchedulerCounts{});
    thread.accounted_time = static_cast<int64_t>(thread.counts.run_time);
  }
  if (is_new || stat.state == 'R' || threads_.size() <= kAlwaysWatched) watch(thread);
}

void Family::watch(FamilyThread& thread) {
  thread.last_active = clock_now();
  if (!std::exchange(thread.is_watched, true)) watched_.push_back(&thread);
}

void Family::find_newcomers() {
  const auto load = load_average_.read();
  if (!load) return;
  runnable_threads_ = load->runnable_threads;
  const uint32_t last_id = load->newest_id;
  const uint32_t known_id = std::exchange(last_id_, last_id);
  if (last_id == known_id || processes_.empty()) return;
  // An id is handed out a moment before its thread can be seen. The census finds whoever is missed here.
  for (uint32_t id = last_id - std::min({last_id - known_id, kMostNewIds, last_id}); id <= last_id; ++id)
    consider(id);
}

void Family::consider(uint32_t id) {
  if (threads_.contains(id)) return;
  const auto stat = ThreadStat::read(id);
  if (has_ended(stat)) return;
  if (stat->exit_signal < 0 || processes_.contains(id)) {
    for (auto& [pid, process] : processes_) {
      if (process.has_ended ||
          (process.parent != stat->parent && process.program != ProgramIdentity::of(*stat)))
        continue;
      if (tgkill(static_cast<pid_t>(pid), static_cast<pid_t>(id), 0) != 0) continue;
      post_side_band(ForkEvent{pid, id, pid});
      post_side_band(NameEvent{pid, id, stat->name});
      return add_thread(process, id, *stat, true);
    }
    return;
  }
  const auto parent = processes_.find(stat->parent);
  const bool is_orphan = options_.subject.own_child != 0 && stat->parent == static_cast<uint32_t>(getpid());
  if (parent == processes_.end() && !is_orphan) return;
  const bool is_fork = !is_orphan && parent->second.program == ProgramIdentity::of(*stat);
  const bool is_tracer = is_fork && stat->exit_signal == 0;
  if (!options_.whole_subject && !is_tracer) return;
  FamilyProcess& process = add_process(id, *stat, true);
  process.is_tracer = is_tracer;
  process.forked_from = is_fork ? stat->parent : 0;
  if (is_tracer) ++parent->second.tracing_children;
  if (is_fork) post_side_band(ForkEvent{id, id, stat->parent});
  post_side_band(NameEvent{id, id, stat->name, !is_fork});
  add_thread(process, id, *stat, true);
}

FamilyThread* Family::find(uint32_t tid) {
  const auto found = threads_.find(tid);
  return found != threads_.end() && !found->second.is_gone ? &found->second : nullptr;
}

const FamilyProcess* Family::find_process(uint32_t pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() && !found->second.has_ended ? &found->second : nullptr;
}

Nanoseconds Family::read_counts(FamilyThread& thread) {
  const auto counts = thread.is_gone ? std::nullopt : thread.probe.counts();
  if (!counts) {
    end_thread(thread);
    return 0;
  }
  const Nanoseconds before = std::exchange(thread.counts, *counts).run_time;
  thread.read_at = clock_now();
  if (counts->run_time <= before) return 0;
  watch(thread);
  run_time_ += counts->run_time - before;
  return counts->run_time - before;
}

bool Family::read_stat(FamilyThread& thread) {
  auto stat = thread.is_gone ? std::nullopt : thread.probe.stat();
  if (has_ended(stat)) {
    end_thread(thread);
    return false;
  }
  const bool is_renamed = thread.stat.name != stat->name;
  thread.stat = std::move(*stat);
  const auto program = ProgramIdentity::of(thread.stat);
  if (program.is_known() && program != thread.process->program) {
    on_exec(thread);
  } else if (is_renamed && program.is_known()) {  // An exec renames first.
    post_side_band(NameEvent{thread.process->pid, thread.tid, thread.stat.name});
  }
  return !thread.is_gone;
}

void Family::on_exec(FamilyThread& thread) {
  FamilyProcess& process = *thread.process;
  process.program = ProgramIdentity::of(thread.stat);
  process.is_held = process.was_sampled = false;
  process.forked_from = 0;
  process.young_until = clock_now() + kYouth;
  thread.stack = {};
  mailbox_.post(TracerMailbox::Claim{process.pid, false});
  if (!options_.whole_subject) return end_process(process);
  mailbox_.post(TracerMailbox::Claim{process.pid, true});
  post_side_band(
      NameEvent{process.pid, process.pid, ThreadStat::read(process.pid).value_or(thread.stat).name, true});
  // The new program may have started threads already.
  for (FamilyThread* each : process.threads) {
    if (!each->is_gone && each->probe.counts())
      post_side_band(NameEvent{process.pid, each->tid, each->stat.name});
  }
}

void Family::end_thread(FamilyThread& thread) {
  if (std::exchange(thread.is_gone, true)) return;
  gone_.push_back(thread.tid);
  thread.process->samples_of_ended += thread.samples;
  post_side_band(ExitEvent{thread.process->pid, thread.tid});
}

// The next census removes it.
void Family::end_process(FamilyProcess& process) {
  process.has_ended = true;
  for (FamilyThread* thread : process.threads) end_thread(*thread);
}

void Family::sweep() {
  if (gone_.empty()) return;
  std::erase_if(watched_, [](const FamilyThread* thread) { return thread->is_gone; });
  for (const uint32_t tid : std::exchange(gone_, {})) {
    FamilyThread& thread = threads_.at(tid);
    std::erase(thread.process->threads, &thread);
    threads_.erase(tid);
  }
}

void Family::unwatch_unused_threads() {
  constexpr Nanoseconds kLongestStart = kMillisecond;
  constexpr ptrdiff_t kMostUnused = 32;
  const auto is_unused = [](const FamilyThread* thread) {
    return thread->stat.state != 'R' && thread->counts.run_time < kLongestStart;
  };
  ptrdiff_t surplus = std::ranges::count_if(watched_, is_unused) - kMostUnused;
  std::erase_if(watched_, [&](FamilyThread* thread) {
    if (is_unused(thread) && surplus-- > 0) thread->is_watched = false;
    return !thread->is_watched;
  });
}

// Idle threads are read only if the process has used time that the watched ones do not explain.
void Family::count_threads(FamilyProcess& process) {
  const auto threadless_time = [&] {
    int64_t time = process.own_time;
    for (const FamilyThread* thread : process.threads) time -= static_cast<int64_t>(thread->counts.run_time);
    return time;
  };
  for (const bool watched : {true, false}) {
    if (!watched && threadless_time() <= process.threadless_time) break;
    for (FamilyThread* thread : process.threads) {
      if (thread->is_watched == watched && read_counts(*thread) != 0) read_stat(*thread);
    }
  }
  process.threadless_time = threadless_time();
}

void Family::take_census(bool is_last) {
  find_newcomers();
  std::vector<uint32_t> missed;
  if (options_.subject.own_child != 0) missed = ThreadProbe(getpid(), getpid()).children();
  for (const FamilyThread* thread : watched_) {
    if (options_.whole_subject && thread->last_active >= last_census_)
      std::ranges::copy(thread->probe.children(), std::back_inserter(missed));
  }
  last_census_ = clock_now();
  // Before any child's clock is read, so that one which is waited for meanwhile does not count twice.
  for (auto& [pid, process] : processes_) {
    const auto stat = ThreadStat::read(pid);
    if (!stat || stat->start_ticks != process.start_ticks) {
      end_process(process);
      continue;
    }
    process.parent = process.is_tracer ? process.parent : stat->parent;
    // Otherwise its children are perf's to account for, or have accounts of their own.
    if (options_.whole_subject) process.waited_time = waited_time_of(*stat) - process.earlier_waited_time;
    if (stat->thread_count != process.threads.size())
      std::ranges::copy(list_threads(pid), std::back_inserter(missed));
  }
  for (const uint32_t id : missed) consider(id);

  for (auto& [pid, process] : processes_) {
    const auto time = static_cast<int64_t>(clock_now(process.clock));
    if (process.has_ended || (time == 0 && kill(static_cast<pid_t>(pid), 0) != 0)) {
      end_process(process);
    } else if (const int64_t own = time - process.earlier_own_time; own > process.own_time) {
      process.own_time = own;
      count_threads(process);
    }
  }
  remove_ended_processes();

  int64_t cpu_time = ended_time_;
  for (auto& [pid, process] : processes_) {
    accounts_.settle(process, is_last);
    cpu_time += process.used_time();
  }
  if (threads_.size() > kAlwaysWatched) {
    std::erase_if(watched_, [&](FamilyThread* thread) {
      return !(thread->is_watched = thread->last_active + kWatchedAfterActivity > last_census_);
    });
  }
  const std::lock_guard lock(mailbox_.mutex);
  mailbox_.census = {last_census_, std::max<Nanoseconds>(mailbox_.census.cpu_time, cpu_time)};
}

// Children first, mostly.
void Family::remove_ended_processes() {
  sweep();
  for (auto entry = processes_.end(); entry != processes_.begin();) {
    FamilyProcess& process = (--entry)->second;
    if (!process.has_ended) continue;
    const auto parent = processes_.find(process.parent);
    if (parent != processes_.end() && process.is_tracer) --parent->second.tracing_children;
    if (parent != processes_.end() && options_.whole_subject) {
      TimeAccounts::pass_on(process, parent->second);
    } else {
      accounts_.settle(process, true);
      ended_time_ += std::max(process.used_time(), process.accounted_time);
    }
    mailbox_.post(TracerMailbox::Claim{process.pid, false});
    entry = processes_.erase(entry);
  }
}

void Family::post_side_band(Event event) {
  if (!options_.has_perf_events) mailbox_.post(std::move(event));
}

}  // namespace hotline
