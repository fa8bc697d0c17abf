#include "count/missed_runtimes.h"

#include <algorithm>
#include <condition_variable>

#include "base/error.h"
#include "capture/kernel_facts.h"

namespace hotline::count {

MissedRuntimes::MissedRuntimes(uint32_t command, const std::string& results_folder) {
  try {
    events_.emplace(PerfOptions{.samples = PerfOptions::Samples::none}, Subject{.held_child = command});
  } catch (const Error&) {
    poller_.emplace(command, results_folder);
  }
  drainer_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    // PHP takes longer than the shorter of these just to start.
    const std::chrono::milliseconds interval(events_ ? 50 : 2);
    for (std::condition_variable_any timer; !stop.stop_requested(); drain()) {
      timer.wait_for(lock, stop, interval, [] { return false; });
    }
  });
}

void MissedRuntimes::drain() {
  if (poller_) return poller_->poll();
  std::vector<PendingRecord> records;
  events_->collect(kernel_now(), records);
  std::ranges::stable_sort(records, {}, &PendingRecord::time);
  for (const PendingRecord& record : records) {
    events_->deliver(record, *this);
    if (events_->take_overflowed()) without_agent_.clear();  // Their agents' records may be what was lost.
  }
  events_->release(*this);
}

void MissedRuntimes::on_event(Nanoseconds /*time*/, const Event& event) {
  if (const auto* map = std::get_if<MapEvent>(&event)) {
    if (is_agent(map->path)) with_agent_ += without_agent_.erase(map->pid);
    if (is_runtime(map->path)) without_agent_[map->pid] = map->path;
  } else if (const auto* renamed = std::get_if<NameEvent>(&event); renamed != nullptr && renamed->exec) {
    if (const auto earlier = without_agent_.extract(renamed->pid)) ++starts_.without_agent[earlier.mapped()];
  }
}

void MissedRuntimes::stop() {
  drainer_ = {};
  poller_ ? poller_->finish() : drain();
}

MissedRuntimes::Starts MissedRuntimes::starts(const std::set<uint32_t>& counted, size_t files) const {
  Starts starts = starts_;
  starts.unwritten = with_agent_ - std::min(with_agent_, files);
  for (const auto& [pid, path] : without_agent_) ++starts.without_agent[path];
  if (!poller_) return starts;
  for (const auto& [pid, seen] : poller_->seen()) {
    if (!counted.contains(pid)) ++(seen.has_agent ? starts.unwritten : starts.without_agent[seen.path]);
  }
  return starts;
}

}  // namespace hotline::count
