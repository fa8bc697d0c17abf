// Walks damaged snapshots through this program's own unwind tables.

#include "replay/replay.h"

#include "base/error.h"
#include "pipeline/pipeline.h"

namespace {

using namespace hotline;

// Keeps the walk in real code: all snapshots are of one process, and small numbers point into its mappings.
class IntoOwnCode final : public EventSink {
 public:
  explicit IntoOwnCode(Pipeline& pipeline) : pipeline_(pipeline) {
    Address next = 0;
    for (MapsEntry entry : read_maps(getpid())) {
      if (!entry.executable) continue;
      entry.end = next + (entry.end - entry.start);
      entry.start = std::exchange(next, entry.end);
      pipeline_.on_event(0, to_map_event(1, entry));
    }
  }
  void on_event(Nanoseconds /*time*/, const Event& /*event*/) override {}
  void on_snapshot(const Snapshot& snapshot) override {
    Snapshot ours = snapshot;
    ours.pid = ours.tid = 1;
    pipeline_.on_snapshot(ours);
  }

 private:
  Pipeline& pipeline_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Runtimes none;
  static Pipeline own_code(none, {});
  static IntoOwnCode sink(own_code);
  try {
    own_code.restart(0);
    replay({data, size}, sink);
    Pipeline any_events(none, {});
    replay({data, size}, any_events);
  } catch (const Error&) {
    // Refusing is fine.
  }
  return 0;
}
