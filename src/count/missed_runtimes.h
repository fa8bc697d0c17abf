#pragma once

#include <map>
#include <set>
#include <thread>

#include "capture/perf/perf_events.h"
#include "count/runtime_poller.h"

namespace hotline::count {

// Finds each runtime that the command starts without our agent, as `php -n` and `env -i` do. Nothing of
// ours runs in those, but the kernel tells what each process maps.
class MissedRuntimes final : private EventSink {
 public:
  // `command` has yet to exec. Where perf events are denied, /proc is polled instead.
  MissedRuntimes(uint32_t command, const std::string& results_folder);

  struct Starts {
    std::map<std::string, uint64_t> without_agent;  // By the path of the program or library.
    uint64_t unwritten = 0;                         // They loaded the agent, and gave no results.
  };
  void stop();
  // After stop(). `counted` are the processes whose agents wrote results, in that many files.
  Starts starts(const std::set<uint32_t>& counted, size_t files) const;

 private:
  void drain();
  void on_event(Nanoseconds time, const Event& event) override;
  void on_snapshot(const Snapshot& /*snapshot*/) override {}

  std::optional<PerfEvents> events_;
  std::optional<RuntimePoller> poller_;
  std::map<uint32_t, std::string> without_agent_;  // So far, by process id.
  uint64_t with_agent_ = 0;
  Starts starts_;
  std::jthread drainer_;
};

}  // namespace hotline::count
