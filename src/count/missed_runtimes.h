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

  // How often each was started, by the path of its program or library.
  std::map<std::string, uint64_t> finish();

 private:
  void drain();
  void on_event(Nanoseconds time, const Event& event) override;
  void on_snapshot(const Snapshot& /*snapshot*/) override {}

  std::optional<PerfEvents> events_;
  std::map<uint32_t, std::string> without_agent_;  // So far, by process id.
  std::map<std::string, uint64_t> missed_;
  std::jthread drainer_;
};

}  // namespace hotline::count
