#include "capture/perf/event_set.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "base/byte_reader.h"
#include "capture/kernel_facts.h"
#include "capture/perf/records.h"

namespace hotline {
namespace {

using Samples = PerfOptions::Samples;

constexpr int kAnyProcess = -1;
constexpr uint32_t kLargestStackCopy = 65'528;
// Room for three samples. Even with `ulimit -l 0` the kernel allows twice this for each CPU.
constexpr size_t kSmallestRing = 256 << 10;
constexpr size_t kLargestRing = 8 << 20;
// An event takes some tens of microseconds to open, and 1.5 KB of the kernel's memory.
constexpr size_t kFewEvents = 4096;
constexpr size_t kFewTimers = 128;
constexpr size_t kMostEvents = 32'768;
// Every new thread gets a copy of each event, at some microseconds apiece.
constexpr size_t kMostCpusForThreadTurns = 32;

size_t count_threads(const Subject& subject) {
  size_t threads = 0;
  if (!subject.cgroup.empty()) return threads;
  for (const uint32_t pid : subject.list_processes()) threads += list_threads(pid).size();
  return std::max<size_t>(threads, 1);
}

// Some are left for the binaries that we open, and for ptrace.
size_t spare_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min<size_t>(limit.rlim_cur / 4, 1024);
}

void switch_all(const std::vector<UniqueFd>& events, unsigned long request) {
  for (const UniqueFd& event : events) ioctl(event.get(), request, 0);
}

}  // namespace

bool EventSet::suits(const Subject& subject) {
  return count_threads(subject) * online_cpus().size() <= std::min(kMostEvents, spare_descriptors());
}

EventSet::EventSet(const PerfOptions& options, const Subject& subject)
    : options_(options), cpus_(online_cpus()), waits_for_exec_(subject.held_child != 0) {
  if (!subject.cgroup.empty()) cgroup_.emplace(subject.cgroup);
  choose_layout(subject);
  map_rings();
  if (cgroup_) {
    if (!open_on_cgroup()) fail("the cgroup {} was removed before it could be recorded", subject.cgroup);
    return;
  }
  if (hears_machine_) {
    perf_event_attr attributes = follower();
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.sample_period = 0;
    open_on_each_cpu(machine_followers_, attributes, kAnyProcess, true);
  }
  if (subject.held_child == 0) {
    attach(subject);
  } else {
    if (options.family() != nullptr) options.family()->add(subject.held_child);
    if (!open_on_thread(subject.held_child)) fail("the command ended before it could be recorded");
  }
  waits_for_exec_ = false;
  if (options.family() != nullptr) open_timers(kAnyProcess);
}

void EventSet::choose_layout(const Subject& subject) {
  const size_t followers = count_threads(subject) * cpus_.size();
  const size_t few = std::min(kFewEvents, spare_descriptors());
  hears_machine_ = options_.family() != nullptr && followers > few;
  if (!options_.event.is_clock() || options_.samples == Samples::none) return;
  if (cgroup_ || options_.family() != nullptr) {
    // A timer that beats with a program's loop can misplace all the time of its turns, so each gets few.
    timers_.resize(std::clamp<size_t>(kFewTimers / cpus_.size() / 2 * 2, 4, 12));
  } else if (3 * followers <= few && cpus_.size() <= kMostCpusForThreadTurns) {
    timers_.resize(2);
  }
  dither_.emplace(options_.event.period, std::max<size_t>(timers_.size(), 1), std::random_device()());
  tell_bpf_of_turn();
}

void EventSet::map_rings() {
  const bool has_stacks = options_.samples == Samples::with_stacks;
  const bool busy = has_stacks || options_.switches || hears_machine_;
  const size_t share = std::bit_floor((has_stacks ? 128 << 20 : 64 << 20) / cpus_.size());
  for (size_t size = std::clamp(share, kSmallestRing, busy ? kLargestRing : 2 * kSmallestRing);; size /= 2) {
    try {
      rings_.clear();
      // A quiet ring wakes us for each event, so that a new VM gets its recipe at once.
      for (const int cpu : cpus_) rings_.emplace_back(cpu, size, busy ? size / 4 : 1);
      return;
    } catch (const SystemError& error) {
      if (error.code() != EPERM && error.code() != ENOMEM) throw;
      if (size == kSmallestRing) {
        fail("cannot lock memory for perf's ring buffers; raise 'ulimit -l', or end your other profilers");
      }
    }
  }
}

perf_event_attr EventSet::common() const {
  perf_event_attr attributes = options_.event.attributes();
  attributes.sample_period = 0;
  attributes.exclude_kernel = !options_.kernel;
  attributes.disabled = attributes.sample_id_all = 1;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.read_format = features_.lost_count ? PERF_FORMAT_LOST : 0;
  return attributes;
}

perf_event_attr EventSet::sampling(perf_event_attr attributes, uint64_t period) const {
  attributes.sample_period = period;
  if (options_.samples != Samples::with_stacks) return attributes;
  attributes.sample_type |=
      PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | (options_.kernel ? PERF_SAMPLE_CALLCHAIN : 0);
  // It tells a timer's samples. Any other software event would then be sampled each time, whatever its
  // period.
  if (dither_) attributes.sample_type |= PERF_SAMPLE_PERIOD;
  attributes.exclude_callchain_user = 1;
  attributes.sample_regs_user = kPerfRegisterMask;
  attributes.sample_stack_user = kLargestStackCopy;
  return attributes;
}

perf_event_attr EventSet::follower() const {
  perf_event_attr attributes = common();
  attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
  attributes.build_id = features_.build_id;
  attributes.context_switch = options_.switches || times_threads();
  if (!timers_.empty() || options_.samples == Samples::none) return attributes;
  return sampling(attributes, dither_ ? dither_->period(0) : options_.event.period);
}

perf_event_attr EventSet::timer(size_t index) const {
  perf_event_attr attributes = sampling(common(), dither_->period(index));
  if (!times_threads()) attributes.config = PERF_COUNT_SW_CPU_CLOCK;  // task-clock needs a task.
  return attributes;
}

bool EventSet::open_one(Events& events, const perf_event_attr& attributes, int target, const PerfRing* ring,
                        bool enable) {
  perf_event_attr these = attributes;
  const bool on_thread = !cgroup_ && target != kAnyProcess;
  these.inherit = on_thread;
  these.enable_on_exec = on_thread && enable && waits_for_exec_;
  UniqueFd event =
      open_perf_event(these, target, ring != nullptr ? ring->cpu() : -1, cgroup_ ? PERF_FLAG_PID_CGROUP : 0);
  if (!event && errno == ENODEV) return true;  // The CPU is offline.
  if (!event && errno == (cgroup_ ? ENOENT : ESRCH)) return false;
  if (!event && errno == EMFILE)
    fail("too many threads for the limit on open files; raise 'ulimit -Hn', or use --cgroup");
  if (!event && cgroup_) fail_errno("cannot record that cgroup, which takes root");
  if (!event && on_thread && (errno == EACCES || errno == EPERM)) fail_not_permitted(target);
  const bool runs_program = options_.samples == Samples::through_bpf && these.sample_period != 0;
  if (!event || (ring != nullptr && ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->fd()) != 0) ||
      (runs_program && ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, options_.bpf->program_fd()) != 0) ||
      (enable && these.enable_on_exec == 0 && ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0)) {
    fail_errno("cannot sample {}", options_.event.name);
  }
  events.push_back(std::move(event));
  return true;
}

bool EventSet::open_on_each_cpu(Events& events, const perf_event_attr& attributes, int target, bool enable) {
  return std::ranges::all_of(
      rings_, [&](const PerfRing& ring) { return open_one(events, attributes, target, &ring, enable); });
}

bool EventSet::open_timers(int target) {
  for (size_t index = 0; index < timers_.size(); ++index) {
    if (!open_on_each_cpu(timers_[index], timer(index), target, index == dither_->current())) return false;
  }
  return true;
}

bool EventSet::open_on_thread(uint32_t tid) {
  const auto target = static_cast<int>(tid);
  if (hears_machine_) {
    const perf_event_attr attributes = dither_ ? common() : sampling(common(), options_.event.period);
    return open_one(followers_, attributes, target, nullptr, true);
  }
  return open_on_each_cpu(followers_, follower(), target, true) && (!times_threads() || open_timers(target));
}

bool EventSet::open_on_cgroup() {
  return open_on_each_cpu(followers_, follower(), cgroup_->fd(), true) && open_timers(cgroup_->fd());
}

// Threads and children are born while we attach. One whose creator had our events has inherited them, and
// giving it events of its own as well would count it twice.
void EventSet::attach(const Subject& subject) {
  constexpr int kMaxPasses = 8;
  std::map<uint32_t, Nanoseconds> covered_since;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    std::vector<uint32_t> threads;
    for (const uint32_t pid : subject.list_processes()) {
      if (options_.family() != nullptr) options_.family()->add(pid);
      std::ranges::copy(list_threads(pid), std::back_inserter(threads));
    }
    note_inheritors(covered_since);
    const size_t before = covered_since.size();
    for (const uint32_t tid : threads) {
      if (covered_since.try_emplace(tid, kernel_now()).second) open_on_thread(tid);
    }
    if (covered_since.size() == before) return;
  }
}

void EventSet::note_inheritors(std::map<uint32_t, Nanoseconds>& covered_since) {
  const PerfRecordParser parser(record_layout());
  std::multimap<Nanoseconds, ForkEvent> forks;
  for (PerfRing& ring : rings_) {
    ring.peek([&](Bytes record) {
      if (ByteReader(record).u32() == PERF_RECORD_FORK)
        forks.emplace(parser.time_of(record), std::get<ForkEvent>(*parser.parse_event(record)));
    });
  }
  for (const auto& [time, fork] : forks) {
    const auto creator = covered_since.find(fork.parent_tid);
    if (!hears_machine_ || (creator != covered_since.end() && creator->second < time))
      covered_since.try_emplace(fork.tid, time);
  }
}

bool EventSet::follow_cgroup() {
  if (!cgroup_ || !cgroup_->follow()) return false;
  retired_ = {read_cpu_time(), read_lost_samples()};
  followers_.clear();
  for (Events& events : timers_) events.clear();
  return open_on_cgroup();
}

// We may be kept from the CPU at any point here. So both timers run meanwhile, and each sample counts only
// if its period is that of the timer whose turn it is.
void EventSet::begin_next_turn() {
  const size_t ending = dither_->current();
  switch_all(timers_[dither_->next()], PERF_EVENT_IOC_ENABLE);
  dither_->begin_next_turn(kernel_now());
  tell_bpf_of_turn();
  switch_all(timers_[ending], PERF_EVENT_IOC_DISABLE);
}

void EventSet::tell_bpf_of_turn() const {
  if (options_.bpf != nullptr) options_.bpf->give_turn_to(dither_->period(dither_->current()));
}

void EventSet::run_timers(bool run) {
  if (!timers_.empty())
    switch_all(timers_[dither_->current()], run ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
}

void EventSet::stop() {
  run_timers(false);
  switch_all(followers_, PERF_EVENT_IOC_DISABLE);
  switch_all(machine_followers_, PERF_EVENT_IOC_DISABLE);
}

EventSet::Totals EventSet::read(const Events& events) {
  Totals sum;
  for (const UniqueFd& event : events) {
    if (Totals one; ::read(event.get(), &one, sizeof one) > 0)
      sum = {sum.cpu_time + one.cpu_time, sum.lost_samples + one.lost_samples};
  }
  return sum;
}

uint64_t EventSet::read_lost_samples() const {
  uint64_t lost = retired_.lost_samples + (timers_.empty() ? read(followers_).lost_samples : 0);
  for (const Events& events : timers_) lost += read(events).lost_samples;
  return lost;
}

}  // namespace hotline
