#include "runtimes/kit/calm.h"

#include <gtest/gtest.h>

namespace hotline::kit {
namespace {

// Samples a process each millisecond.
class SampledProcess {
 public:
  explicit SampledProcess(Nanoseconds start_time) : calm(Target{.start_time = start_time}) {}

  // The whole seconds until its samples may wait, if one in `news_every` has news; -1 for never.
  int seconds_until_calm(int news_every = 100) {
    for (int samples = 0; samples < 100'000; ++samples) {
      if (calm.has_set_in()) return samples / 1000;
      calm.add_sample(time_ += kMillisecond, samples % news_every == 0);
    }
    return -1;
  }

  Calm calm;

 private:
  Nanoseconds time_ = kSecond;
};

TEST(Calm, SetsInOnceLittleIsNew) {
  EXPECT_EQ(SampledProcess(0).seconds_until_calm(), 1);
  EXPECT_EQ(SampledProcess(0).seconds_until_calm(10), -1);
}

TEST(Calm, ComesLateToAProcessThatBeganDuringTheRecording) {
  EXPECT_EQ(SampledProcess(kSecond).seconds_until_calm(), 25);
}

TEST(Calm, TakesTwiceAsLongEachTimeThatItWasEnded) {
  SampledProcess process(0);
  for (const int seconds : {1, 2, 4, 8}) {
    process.calm.disturb();
    process.calm.disturb();
    EXPECT_EQ(process.seconds_until_calm(), seconds);
  }
}

}  // namespace
}  // namespace hotline::kit
