#include <gtest/gtest.h>

#include <map>
#include <random>

#include "capture/perf/timer_ledger.h"

namespace hotline {
namespace {

class UnsampledTotals final : public EventSink {
 public:
  void on_event(Nanoseconds /*time*/, const Event& event) override {
    const auto& unsampled = std::get<UnsampledEvent>(event);
    by_reason[unsampled.reason] += static_cast<double>(unsampled.time);
  }
  void on_snapshot(const Snapshot& /*snapshot*/) override {}

  std::map<std::string, double> by_reason;
};

TEST(PeriodDither, WeightsAddUpToTheTimeOfEachTimer) {
  for (uint32_t seed = 1; seed < 50; ++seed) {
    PeriodDither dither(kMillisecond, 4, seed);
    for (size_t timer = 0; timer < dither.timers(); ++timer, dither.begin_next_turn(0)) {
      const auto periods = static_cast<double>(dither.period(timer)) / kMillisecond;
      EXPECT_GT(std::abs(periods - 1), 0.07);
      int64_t weight = 0;
      for (int samples = 1; samples <= 1000; ++samples) {
        weight += dither.weigh(0);
        ASSERT_NEAR(static_cast<double>(weight), samples * periods, 1.01) << seed;
      }
    }
  }
}

// Plays the kernel: threads run for random lengths on random CPUs, and some of their ticks are withheld.
TEST(TimerLedger, EveryNanosecondIsSampledWithheldOrLeftOver) {
  for (uint32_t seed = 1; seed < 30; ++seed) {
    std::mt19937 random(seed);
    PeriodDither dither(kMillisecond, 2, seed);
    TimerLedger ledger(dither, "withheld", 0);
    UnsampledTotals totals;
    std::map<std::tuple<uint32_t, int, size_t>, Nanoseconds> timers;
    double withheld = 0;
    Nanoseconds now = kSecond;
    for (uint32_t run = 0; run < 500; ++run) {
      TimerLedger::Moment at{static_cast<int>(random() % 3), 1, static_cast<uint32_t>(1 + random() % 5), now};
      ledger.switched_in(at);
      Nanoseconds& timer = timers[{at.tid, at.cpu, dither.current()}];
      const Nanoseconds period = dither.period(dither.current());
      now += random() % (run % 2 == 0 ? period / 4 : 6 * period);
      while (at.time + period - timer <= now) {
        at.time += period - std::exchange(timer, 0);
        random() % 3 == 0 ? void(withheld += static_cast<double>(period)) : ledger.sampled(at, totals);
      }
      timer += now - std::exchange(at.time, now);
      ledger.switched_out(at, totals);
      if (run % 20 == 0) dither.begin_next_turn(now + kMicrosecond);
      now += 10 * kMicrosecond;
    }
    ledger.finish(now, totals);
    double left_over = 0;
    for (const auto& [which, time] : timers) left_over += static_cast<double>(time);
    EXPECT_NEAR(totals.by_reason["withheld"], withheld, kMillisecond) << seed;
    EXPECT_NEAR(totals.by_reason[UnsampledEvent::kTooShort], left_over, kMillisecond) << seed;
  }
}

}  // namespace
}  // namespace hotline
