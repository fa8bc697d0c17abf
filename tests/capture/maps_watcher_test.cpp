#include "capture/ptrace/maps_watcher.h"

#include <gtest/gtest.h>

namespace hotline::testing {
namespace {

class MapEvents final : public EventSink {
 public:
  void on_event(Nanoseconds /*time*/, const Event& event) override {
    const auto& map = std::get<MapEvent>(event);
    text += map.path + (map.uncertain ? "? " : " ");
  }
  void on_snapshot(const Snapshot& /*snapshot*/) override {}
  std::string text;
};

TEST(MapsWatcher, AReplacedFileIsUncertainUntilItIsSeenAgain) {
  const MapsEntry apple{.start = 0x1000, .end = 0x2000, .inode = 1, .executable = true, .path = "apple"};
  const MapsEntry melon{.start = 0x1000, .end = 0x2000, .inode = 2, .executable = true, .path = "melon"};
  MapsWatcher watcher;
  MapEvents events;
  watcher.update(1, {apple}, 0, events);
  watcher.update(1, {apple}, 0, events);
  const Nanoseconds before = clock_now();
  watcher.update(1, {melon}, 0, events);
  watcher.settle(1, before - 1, events);
  EXPECT_EQ(events.text, "apple melon? ");
  watcher.update(1, {melon}, 0, events);
  watcher.settle(1, clock_now(), events);
  EXPECT_EQ(events.text, "apple melon? melon ");
}

}  // namespace
}  // namespace hotline::testing
