#include "count/missed_runtimes.h"

#include <re2/re2.h>

#include <algorithm>
#include <condition_variable>

#include "base/error.h"
#include "base/text.h"
#include "capture/kernel_facts.h"

namespace hotline::count {

MissedRuntimes::MissedRuntimes(uint32_t command) {
  try {
    events_.emplace(PerfOptions{.samples = PerfOptions::Samples::none}, Subject{.held_child = command});
  } catch (const Error&) {
    return;  // Counting itself needs no such leave.
  }
  drainer_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any timer; !stop.stop_requested(); drain()) {
      timer.wait_for(lock, stop, std::chrono::milliseconds(50), [] { return false; });
    }
  });
}

void MissedRuntimes::drain() {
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
  static const RE2 kRuntime(R"(php(-cgi|-fpm)?[0-9.]*|libphp[0-9.]*\.so|libjvm\.so)");
  if (const auto* map = std::get_if<MapEvent>(&event)) {
    const std::string name(base_name(map->path));
    if (name.starts_with("libhotline-")) starts_.with_agent += without_agent_.erase(map->pid);
    if (RE2::FullMatch(name, kRuntime)) without_agent_[map->pid] = map->path;
  } else if (const auto* renamed = std::get_if<NameEvent>(&event); renamed != nullptr && renamed->exec) {
    if (const auto earlier = without_agent_.extract(renamed->pid)) ++starts_.without_agent[earlier.mapped()];
  }
}

MissedRuntimes::Starts MissedRuntimes::finish() {
  drainer_ = {};
  if (events_) drain();
  for (const auto& [pid, path] : std::exchange(without_agent_, {})) ++starts_.without_agent[path];
  return starts_;
}

}  // namespace hotline::count
