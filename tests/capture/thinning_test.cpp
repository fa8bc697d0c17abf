#include <gtest/gtest.h>

#include "capture/breakpoints/hit_budget.h"
#include "pipeline/byte_thinner.h"

namespace hotline {
namespace {

struct Phase {
  Nanoseconds work = 0;
  Nanoseconds between_hits = 0;
  double hits = 0;  // As they were weighed.
};

// Drives a budget as ProcessBreakpoints does, over a program of one thread. Gives the time that its hits
// took.
Nanoseconds run_phases(std::vector<Phase>& phases, uint32_t seed) {
  constexpr Nanoseconds kCost = 6 * kMicrosecond;
  HitBudget budget({kCost, kCost}, 0, seed);
  HitCounts counts;
  Nanoseconds cpu_time = 0;
  for (Phase& phase : phases) {
    for (Nanoseconds work = 0; work < phase.work;) {
      if (budget.state() == HitBudget::State::resting) {
        const Nanoseconds rest = std::min(budget.rest_left(cpu_time), phase.work - work);
        work += rest;
        cpu_time += rest;
        if (rest == 0) budget.end_rest();
        continue;
      }
      const bool is_window = budget.state() == HitBudget::State::in_window;
      const uint64_t hits =
          (is_window ? budget.window() : 2 * kMillisecond) / (phase.between_hits + kCost) + 1;
      const Nanoseconds time = hits * (phase.between_hits + kCost);
      work += hits * phase.between_hits;
      cpu_time += time;
      counts = {counts.hits + hits, counts.time_on + time};
      if (is_window || budget.spend(hits, cpu_time)) budget.begin_rest(counts, cpu_time);
      phase.hits += static_cast<double>(hits) * static_cast<double>(is_window ? budget.weight() : kWholeHit) /
                    kWholeHit;
    }
  }
  return counts.hits * kCost;
}

TEST(HitBudget, FewHitsAreAllSeen) {
  std::vector<Phase> phases{{5 * kSecond, kMillisecond}};
  run_phases(phases, 1);
  EXPECT_EQ(phases[0].hits, 5000);
}

TEST(HitBudget, BoundsTheCostAndKeepsEachPhasesShare) {
  for (uint32_t seed = 1; seed <= 50; ++seed) {
    std::vector<Phase> phases{
        {3 * kSecond, 4000}, {3 * kSecond, 500'000}, {3 * kSecond, 40'000}, {3 * kSecond, 8000}};
    EXPECT_LT(run_phases(phases, seed), 12 * kSecond * 4 / 100) << seed;
    for (const Phase& phase : phases)
      EXPECT_NEAR(phase.hits * static_cast<double>(phase.between_hits) / static_cast<double>(phase.work), 1,
                  0.04)
          << seed;
  }
}

TEST(ByteThinner, KeepsSumsAndEveryLargeAllocation) {
  constexpr int kSeconds = 10;
  ByteThinner thinner;
  std::minstd_rand random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::array<double, 2> truth{};
  std::array<double, 2> weighed{};
  int walks = 0;
  for (Nanoseconds time = 1; time < kSeconds * kSecond; time += 20 * kMicrosecond) {
    const size_t kind = random() % 10 == 0 ? 1 : 0;
    const double bytes = kind == 1 ? 90'000 : 10'000;
    const int64_t weight = thinner.weigh(time, bytes);
    truth.at(kind) += bytes;
    weighed.at(kind) += static_cast<double>(weight);
    walks += weight != 0 ? 1 : 0;
  }
  EXPECT_LT(walks, 4500 + 1000 * kSeconds);
  for (const size_t kind : {0, 1}) EXPECT_NEAR(weighed.at(kind) / truth.at(kind), 1, 0.05);
  EXPECT_EQ(thinner.weigh(kSeconds * kSecond, 50e6), 50'000'000);
}

}  // namespace
}  // namespace hotline
