// What no CPU or perf of the test machines writes, laid out as include/uapi/linux/perf_event.h says.

#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include "formats/perf_data/record_stream.h"
#include "support/bytes_of.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;
using Words = std::vector<uint64_t>;

constexpr uint64_t kInKernel = 0xffffffff81000000;
constexpr uint64_t kDeferred = -640;

// A stream of one process that has the program "/app" at 0x1000.
class MadePerfData : public ::testing::Test {
 protected:
  void add(uint32_t type, const std::string& body, uint16_t mode = PERF_RECORD_MISC_USER) {
    bytes_ += bytes_of(perf_event_header{type, mode, static_cast<uint16_t>(8 + body.size())}) + body;
  }
  static std::string words(const Words& values) {
    return {reinterpret_cast<const char*>(values.data()), 8 * values.size()};
  }
  std::string trailer(uint32_t tid) { return bytes_of(7, tid, ++time_, uint64_t{1}); }

  void add_event(uint64_t id, std::string name, perf_event_attr attributes = {}) {
    attributes.size = sizeof attributes;
    attributes.sample_period = 1000;
    attributes.sample_id_all = 1;
    attributes.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                              PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
    add(perf_data::kAttributesRecord, bytes_of(attributes, id));
    name.resize(32);
    add(perf_data::kEventUpdateRecord, words({2, id}) + name);
    add(PERF_RECORD_MMAP,
        bytes_of(7, 7) + words({0x1000, 0x1000, 0}) + std::string("/app\0\0\0\0", 8) + trailer(7));
  }
  void add_sample(uint64_t ip, const Words& chain, uint32_t tid = 7, uint64_t id = 1, uint64_t period = 1000,
                  const Words& rest = {}) {
    add(PERF_RECORD_SAMPLE,
        bytes_of(ip, 7, tid, ++time_, id, period, chain.size()) + words(chain) + words(rest),
        ip >= kInKernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
  }

  std::string path() const { return scratch_.write("perf.data", bytes_); }
  std::string report(const std::string& event) const {
    return run_hotline({"report", path(), "--event", event}).out;
  }

 private:
  const Scratch scratch_;
  std::string bytes_ = "PERFILE2" + bytes_of(uint64_t{16});
  uint64_t time_ = 0;
};

TEST_F(MadePerfData, DeferredUserFramesJoinTheSamplesWithTheirCookie) {
  add_event(1, "cycles");
  const auto in_kernel = [&](uint32_t tid, uint64_t cookie) {
    add_sample(kInKernel, {PERF_CONTEXT_KERNEL, kInKernel, kDeferred, cookie}, tid);
  };
  in_kernel(7, 0x51);
  in_kernel(8, 0x52);
  in_kernel(7, 0x51);
  add(22, words({0x52, 2, 0x1200, 0x1301}) + trailer(8));
  add(22, words({0x51, 2, 0x1100, 0x1301}) + trailer(7));
  add_sample(0x1400, {kDeferred, 0x53});
  add(22, words({0x53, 2, 0x1400, 0x1301}) + trailer(7));
  in_kernel(7, 0x54);

  const Stacks stacks(path());
  EXPECT_EQ(stacks.total(), 5);
  EXPECT_EQ(stacks.count("^.unknown: app.0x300.;.unknown: app.0x100.;.unknown: kernel.$"), 2) << stacks;
  EXPECT_EQ(stacks.count("^.unknown: app.0x300.;.unknown: app.0x200.;.unknown: kernel.$"), 1);
  EXPECT_EQ(stacks.count("^.unknown: app.0x300.;.unknown: app.0x400.$"), 1);
  EXPECT_EQ(stacks.count("^.truncated: callers were not recorded.;.unknown: kernel.$"), 1);
}

TEST_F(MadePerfData, AHybridCpusEventsAddUpByTheirPeriods) {
  perf_event_attr at_a_frequency{};
  at_a_frequency.freq = 1;
  add_event(1, "cpu_atom/cycles/P", at_a_frequency);
  add_event(2, "cpu_core/cycles/P", at_a_frequency);
  add_event(3, "cpu_core/instructions/P", at_a_frequency);
  add_sample(0x1100, {}, 7, 1, 10);
  add_sample(0x1100, {}, 7, 2, 30);
  add_sample(0x1200, {}, 7, 2, 960);
  add_sample(0x1200, {}, 7, 3, 5);

  EXPECT_EQ(Stacks(path()).count("0x100"), 40);
  EXPECT_EQ(Stacks(path()).total(), 1000);
  EXPECT_THAT(report("cycles"), HasSubstr("1000 events of cycles:P"));
  EXPECT_THAT(report("cycles=samples"), HasSubstr("3 samples of cycles:P"));
  EXPECT_THAT(report("cpu_atom/cycles/P"), HasSubstr("10 events of cpu_atom/cycles/P"));
  EXPECT_THAT(report("cycles"), HasSubstr("also has cpu_core/instructions/P"));
}

TEST_F(MadePerfData, LbrCallsReplaceTheChainOfFramePointers) {
  add_event(1, "cycles",
            {.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK});
  add_sample(0x1110, {PERF_CONTEXT_USER, 0x1110, 0x1999}, 7, 1, 1000,
             {2, 0x1220, 0x1100, 0, 0x1330, 0x1200, 0});
  EXPECT_EQ(Stacks(path()).lines().at(0).first,
            "[truncated: callers were not recorded];[unknown: app+0x330];[unknown: app+0x220];[unknown: "
            "app+0x110]");
  EXPECT_THAT(report("cycles"), HasSubstr("(LBR)"));
}

}  // namespace
}  // namespace hotline::testing
