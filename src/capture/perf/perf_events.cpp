#include "capture/perf/perf_events.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>

#include <algorithm>
#include <bit>

#include "base/byte_reader.h"

namespace hotline {
namespace {

constexpr uint32_t kLargestStackCopy = 65'528;
// Room for three samples. Even with `ulimit -l 0` the kernel allows twice this for each CPU.
constexpr size_t kSmallestRing = 256 << 10;
constexpr size_t kLargestRing = 8 << 20;
constexpr size_t kAllRings = 128 << 20;

perf_event_attr make_attributes(const PerfEvents::Options& options, const Subject& subject) {
  perf_event_attr attributes = options.event.attributes();
  attributes.exclude_kernel = !options.kernel;
  attributes.inherit = subject.cgroup.empty();
  attributes.disabled = 1;
  attributes.enable_on_exec = subject.held_child != 0;
  attributes.mmap = attributes.mmap2 = attributes.build_id = 1;
  attributes.comm = attributes.comm_exec = attributes.task = attributes.sample_id_all = 1;
  attributes.context_switch = options.switches;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.read_format = PERF_FORMAT_LOST;
  if (options.samples == PerfEvents::Samples::none) attributes.sample_period = 0;
  if (options.samples == PerfEvents::Samples::with_stacks) {
    attributes.sample_type |=
        PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | (options.kernel ? PERF_SAMPLE_CALLCHAIN : 0);
    attributes.exclude_callchain_user = 1;
    attributes.sample_regs_user = kPerfRegisterMask;
    attributes.sample_stack_user = kLargestStackCopy;
  }
  return attributes;
}

}  // namespace

PerfEvents::PerfEvents(const Options& options, const Subject& subject)
    : options_(options), attributes_(make_attributes(options, subject)), parser_(attributes_) {
  map_rings();
  if (subject.held_child != 0) {
    if (!open_on(static_cast<int>(subject.held_child))) fail("the command ended before it could be recorded");
  } else if (!subject.cgroup.empty()) {
    const UniqueFd directory(open(subject.cgroup.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!directory) fail_errno("cannot open the cgroup {}", subject.cgroup);
    if (struct statfs system{};
        fstatfs(directory.get(), &system) != 0 || system.f_type != CGROUP2_SUPER_MAGIC) {
      fail("{} is no cgroup; name a folder of the cgroup2 tree, such as /sys/fs/cgroup/system.slice",
           subject.cgroup);
    }
    open_on(directory.get(), PERF_FLAG_PID_CGROUP);
  } else {
    attach(subject);
  }
}

void PerfEvents::map_rings() {
  const int cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_CONF));
  const bool busy = options_.samples == Samples::with_stacks || options_.switches;
  size_t size = busy ? std::clamp(std::bit_floor(kAllRings / cpus), 2 * kSmallestRing, kLargestRing)
                     : 2 * kSmallestRing;
  for (;; size /= 2) {
    try {
      rings_.clear();
      // A quiet ring wakes us for each event, so that a new VM gets its recipe at once.
      for (int cpu = 0; cpu < cpus; ++cpu) rings_.emplace_back(cpu, size, busy ? size / 4 : 1);
      return;
    } catch (const SystemError& error) {
      if (error.code() != EPERM && error.code() != ENOMEM) throw;
      if (size == kSmallestRing) {
        fail("cannot lock memory for perf's ring buffers; raise 'ulimit -l', or end your other profilers");
      }
    }
  }
}

bool PerfEvents::open_on(int pid_or_cgroup, unsigned long flags) {
  for (const PerfRing& ring : rings_) {
    UniqueFd event = open_perf_event(attributes_, pid_or_cgroup, ring.cpu(), flags);
    if (!event && errno == EINVAL && attributes_.read_format != 0) {
      attributes_.read_format = 0;  // Before Linux 6.0.
      return open_on(pid_or_cgroup, flags);
    }
    if (!event && errno == ENODEV) continue;  // The CPU is offline.
    if (!event && errno == ESRCH) return false;
    if (!event && errno == EMFILE)
      fail("too many threads for the limit on open files; raise 'ulimit -Hn', or use --cgroup");
    if (!event && flags != 0) fail_errno("cannot record that cgroup, which takes root");
    if (!event && (errno == EACCES || errno == EPERM)) fail_not_permitted(pid_or_cgroup);
    if (!event || ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.fd()) != 0 ||
        (options_.samples == Samples::through_bpf &&
         ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, options_.bpf_program) != 0) ||
        (attributes_.enable_on_exec == 0 && ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0)) {
      fail_errno("cannot sample {}", options_.event.name);
    }
    events_.push_back(std::move(event));
  }
  return true;
}

// Threads and children are born while we attach. One whose creator had our events has inherited them, and its
// fork record tells us so; giving it events of its own as well would count it twice.
void PerfEvents::attach(const Subject& subject) {
  constexpr int kMaxPasses = 8;
  std::set<uint32_t> covered;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    std::vector<uint32_t> threads;
    for (const uint32_t pid : subject.list_processes())
      std::ranges::copy(list_threads(pid), std::back_inserter(threads));
    for (PerfRing& ring : rings_) {
      ring.peek([&](Bytes record) {
        if (ByteReader(record).u32() == PERF_RECORD_FORK)
          covered.insert(std::get<ForkEvent>(*parser_.parse_event(record)).tid);
      });
    }
    const size_t before = covered.size();
    for (const uint32_t tid : threads) {
      if (covered.insert(tid).second) open_on(static_cast<int>(tid));
    }
    if (covered.size() == before) return;
  }
}

void PerfEvents::collect(Nanoseconds until, std::vector<PendingRecord>& records) {
  for (PerfRing& ring : rings_) {
    ring.read([&](Bytes record) {
      const Nanoseconds time = parser_.time_of(record);
      if (time < until) records.push_back({time, this, record});
      return time < until;
    });
  }
}

void PerfEvents::deliver(const PendingRecord& record, EventSink& sink) {
  if (ByteReader(record.bytes).u32() == PERF_RECORD_LOST) {
    overflowed_ = true;
    if (options_.samples != Samples::with_stacks) return;  // Whatever was lost, it was no sample.
    reported_losses_ += std::get<LossEvent>(*parser_.parse_event(record.bytes)).count;
  }
  parser_.deliver(record.bytes, sink);
}

void PerfEvents::release(EventSink& sink) {
  for (PerfRing& ring : rings_) ring.release();
  if (!stopped_ || options_.samples != Samples::with_stacks) return;
  // A ring tells of a loss only with its next record, and now none will come.
  if (const uint64_t lost = read_totals().lost; lost > reported_losses_) {
    sink.on_event(clock_now(), LossEvent{lost - reported_losses_, "the ring buffer was full"});
    reported_losses_ = lost;
  }
}

std::vector<int> PerfEvents::wake_descriptors() const {
  std::vector<int> descriptors(rings_.size());
  std::ranges::transform(rings_, descriptors.begin(), &PerfRing::fd);
  return descriptors;
}

void PerfEvents::stop() {
  for (const UniqueFd& event : events_) ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
  stopped_ = true;
}

PerfEvents::Totals PerfEvents::read_totals() const {
  Totals sum;
  for (const UniqueFd& event : events_) {
    if (Totals one; read(event.get(), &one, sizeof one) > 0)
      sum = {sum.count + one.count, sum.lost + one.lost};
  }
  return sum;
}

}  // namespace hotline
