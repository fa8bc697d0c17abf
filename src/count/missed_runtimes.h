#pragma once

#include <map>
#include <thread>

#include "capture/perf/perf_events.h"

namespace hotline::count {

// Finds each PHP and JVM that the command starts without our agent, as `php -n` and `env -i` do. Nothing of
// ours runs in those, but the kernel tells what each process maps.
class MissedRuntimes final : private EventSink {
 public:
  // `command` has yet to exec. Where perf events are denied, nothing is found.
  explicit MissedRuntimes(uint32_t command);

  struct Starts {
    std::map<std::string, uint64_t> without_agent;  // By the path of the program or library.
    uint64_t with_agent = 0;
  };
  Starts finish();

 private:
  void drain();
  void on_event(Nanoseconds time, const Event& event) override;
  void on_snapshot(const Snapshot& /*snapshot*/) override {}

  std::optional<PerfEvents> events_;
  std::map<uint32_t, std::string> without_agent_;  // So far, by process id.
  Starts starts_;
  std::jthread drainer_;
};

}  // namespace hotline::count
