#include "runtimes/kit/interleaver.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "unwind/collector.h"
#include "unwind/native_unwinder.h"

namespace hotline::kit {
namespace {

// Stacks are written innermost first. A native frame's name says where it lies: "vm_…", "libc_…", or in a
// library. Hidden frames come out in brackets.
class Interleaving : public ::testing::Test {
 protected:
  static constexpr Address kFrameSize = 100;

  void begin(const std::string& native, const std::string& truncation = "") {
    frames_.clear();
    interpreters_.clear();
    walk_.emplace(snapshot_, target_, unwinder_, collector_, frames_);
    for (const std::string& name : std::vector<std::string>(absl::StrSplit(native, ' '))) {
      if (name == "vm_run") interpreters_.push_back(frames_.size());
      push(name);
      frames_.back().mapping = name.starts_with("vm_")     ? &vm_
                               : name.starts_with("libc_") ? &libc_
                                                           : &library_;
      frames_.back().pc = name == "vm_collect" ? 5010 : 1000;
      frames_.back().sp = kFrameSize * frames_.size();
    }
    walk_->truncate(truncation);
    interleaver_.begin(*walk_);
  }

  void push(const std::string& name) { walk_->push(Site(named_frame(name, FrameKind::native))); }
  void run(size_t anchor, const std::string& name, Beneath beneath = Beneath::instruction) {
    interleaver_.start_run(anchor, beneath);
    push(name);
  }
  std::string paired(std::initializer_list<const char*> runs, bool is_on_one_stack = true) {
    interleaver_.pair_runs(interpreters_, is_on_one_stack ? std::optional(runs.size()) : std::nullopt);
    for (const char* name : runs) run(interleaver_.next_anchor(), name);
    interleaver_.end();
    return stack();
  }

  std::string stack() {
    return absl::StrJoin(frames_, " ", [&](std::string* out, const WalkedFrame& frame) {
      const PendingLocation& location = collector_.batch().locations[index_of(frame.location) - 1];
      const std::string& name = std::get<SiteFrames>(location)[0].function->name;
      *out += frame.vm_frame ? "(" + name + ")" : name;
    });
  }

  const Mapping vm_{.path = "/bin/vm", .image = std::make_shared<Image>()};
  const Mapping libc_{.path = "/lib/libc.so.6"};
  const Mapping library_{.path = "/lib/libz.so"};
  Snapshot snapshot_;
  Target target_;
  Collector collector_;
  NativeUnwinder unwinder_{collector_};
  std::vector<WalkedFrame> frames_;
  std::optional<Walk> walk_;
  std::vector<size_t> interpreters_;
  Interleaver interleaver_{*vm_.image};
};

TEST_F(Interleaving, EachRunGoesInsideItsInterpreter) {
  begin("libc_memcpy vm_concat vm_run callback_of_library vm_run vm_main libc_start");
  EXPECT_EQ(
      paired({"inner", "outer"}),
      "(libc_memcpy) (vm_concat) inner (vm_run) callback_of_library outer (vm_run) (vm_main) (libc_start)");
}

TEST_F(Interleaving, TheCLibraryIsShownBeneathABuiltin) {
  begin("libc_read vm_read vm_run");
  run(2, "read", Beneath::builtin);
  run(2, "script");
  interleaver_.end();
  EXPECT_EQ(stack(), "libc_read (vm_read) read script (vm_run)");
}

TEST_F(Interleaving, RunsArePairedFromTheRoot) {
  begin("vm_run sort vm_run vm_main");
  EXPECT_EQ(paired({"outer"}), "(vm_run) sort outer (vm_run) (vm_main)");
  begin("deflate vm_call sort vm_run vm_main");
  EXPECT_EQ(paired({"early", "outer"}), "deflate early (vm_call) sort outer (vm_run) (vm_main)");
}

TEST_F(Interleaving, RunsGoOnWhereUnwindingEnded) {
  begin("vm_run deflate", "no table");
  EXPECT_EQ(paired({"inner", "outer"}), "inner (vm_run) deflate [unknown: C frames: no table] outer");
  EXPECT_EQ(walk_->truncation(), "");
  begin("vm_run vm_fiber");
  EXPECT_EQ(paired({"in_fiber", "outer"}, false), "in_fiber (vm_run) (vm_fiber) outer");
}

TEST_F(Interleaving, AnAddressOnTheStackAnchorsARun) {
  begin("vm_add vm_run sort vm_run vm_main");
  run(interleaver_.anchor_at(2 * kFrameSize), "inner");
  run(interleaver_.anchor_at(5 * kFrameSize - 1), "outer");
  EXPECT_EQ(interleaver_.anchor_at(50 * kFrameSize), 5U);
  interleaver_.end();
  EXPECT_EQ(stack(), "(vm_add) inner (vm_run) sort outer (vm_run) (vm_main)");
}

TEST_F(Interleaving, AnActivityStandsForItsFunction) {
  interleaver_.add_activity(5000, 50, named_frame("[collecting]", FrameKind::activity));
  begin("vm_mark vm_collect vm_run");
  EXPECT_EQ(paired({"script"}), "(vm_mark) [collecting] (vm_collect) script (vm_run)");
}

TEST_F(Interleaving, MissingRunsAreMarkedOnlyWhereTheInterpreterRuns) {
  const Site missing(named_frame("missing", FrameKind::unknown));
  begin("libc_read vm_run vm_main");
  interleaver_.end_without_runs(interpreters_, missing);
  EXPECT_EQ(stack(), "libc_read missing (vm_run) (vm_main)");
  begin("vm_start vm_main");
  interleaver_.end_without_runs(interpreters_, missing);
  EXPECT_EQ(stack(), "vm_start vm_main");
}

}  // namespace
}  // namespace hotline::kit
