#include "capture/breakpoints/breakpoint_events.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "capture/breakpoints/debug_registers.h"
#include "capture/ptrace/mailbox.h"

namespace hotline {
namespace {

bool send_signals(int event, uint32_t tid) {
  const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(tid)};
  return fcntl(event, F_SETSIG, kBreakpointSignal) == 0 && fcntl(event, F_SETOWN_EX, &owner) == 0 &&
         fcntl(event, F_SETFL, O_ASYNC) == 0;
}

void add_counts(HitCounts& sum, const UniqueFd& event) {
  if (HitCounts one; ::read(event.get(), &one, sizeof one) > 0)
    sum = {sum.hits + one.hits, sum.time_on + one.time_on};
}

}  // namespace

BreakpointEvents::BreakpointEvents(uint32_t pid, const std::vector<Breakpoint>& breakpoints, HitRoute route)
    : route_(route), points_(breakpoints.size()) {
  for (size_t index = 0; index < points_.size(); ++index) points_[index].address = breakpoints[index].address;
  if (const auto status = route.stops() ? ProcessStatus::read(pid) : std::nullopt;
      status && (status->mask("SigCgt") >> (kBreakpointSignal - 1) & 1) != 0)
    fail("it handles SIGURG, by which an ordinary user's breakpoints stop it; run it with sudo");
  for (const uint32_t tid : list_threads(pid)) cover(tid, false);
}

void BreakpointEvents::on_new_thread(Nanoseconds time, uint32_t tid, uint32_t creator) {
  if (route_.stops()) return cover(tid, false);
  const auto found = creators_.find(creator);
  if (found == creators_.end()) return;
  if (time > found->second) creators_.erase(found);
  cover(tid, true);
}

void BreakpointEvents::on_exit(uint32_t tid) {
  covered_.erase(tid);
  creators_.erase(tid);
  if (!route_.stops()) return;  // Closing would take the events from the threads that it created.
  for (Point& point : points_) {
    for (auto event = point.events.find(tid); event != point.events.end(); event = point.events.find(tid)) {
      add_counts(point.of_closed, event->second);
      point.events.erase(event);
    }
  }
}

// Breakpoints are opened in order, so the registers that a thread has taken tell which it has inherited.
void BreakpointEvents::cover(uint32_t tid, bool may_have_inherited) {
  if (!covered_.insert(tid).second) return;
  const auto cover_on = [&](const PerfRing* ring) {
    size_t index = may_have_inherited ? count_taken_registers(tid, ring != nullptr ? ring->cpu() : -1) : 0;
    for (; index < points_.size(); ++index) {
      open(points_[index], tid, ring);
      creators_[tid] = clock_now();
    }
  };
  if (route_.rings == nullptr) return cover_on(nullptr);
  for (const PerfRing& ring : route_.rings->rings()) cover_on(&ring);
}

void BreakpointEvents::open(Point& point, uint32_t tid, const PerfRing* ring) const {
  perf_event_attr attributes = as_breakpoint(
      ring != nullptr ? route_.rings->sample_layout() : PerfFeatures::idle_event(), point.address);
  attributes.inherit = attributes.inherit_thread = !route_.stops();
  UniqueFd event = open_perf_event(attributes, static_cast<int>(tid), ring != nullptr ? ring->cpu() : -1);
  if (!event && (errno == ESRCH || errno == ENODEV)) return;  // The thread or the CPU is gone.
  if (!event) fail_breakpoint();
  const bool is_routed = route_.stops() ? send_signals(event.get(), tid)
                         : ring != nullptr
                             ? ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->fd()) == 0
                             : ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, route_.bpf->program_fd()) == 0;
  if (!is_routed && errno == ESRCH) return;
  if (!is_routed) fail_errno("the kernel takes no samples at a breakpoint");
  if (point.is_on) ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0);
  point.events.emplace(tid, std::move(event));
}

void BreakpointEvents::turn(size_t index, bool on) {
  points_[index].is_on = on;
  for (const auto& [tid, event] : points_[index].events)
    ioctl(event.get(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

HitCounts BreakpointEvents::read(size_t index) const {
  HitCounts sum = points_[index].of_closed;
  for (const auto& [tid, event] : points_[index].events) add_counts(sum, event);
  return sum;
}

}  // namespace hotline
