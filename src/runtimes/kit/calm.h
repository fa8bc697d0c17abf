#pragma once

#include <algorithm>

#include "process/target.h"

namespace hotline::kit {

// Answers RuntimeProcess::can_wait() for a VM whose names are read from the live process. Waiting risks only
// what is new in the last samples before the code or the process ends. So it starts once little is new, and
// in a process that began during the recording, and is likely to end in it, once one wait is 1% of its run.
class Calm {
 public:
  explicit Calm(const Target& target) : rounds_of_youth_(target.start_time == 0 ? 0 : kRoundsOfYouth) {}

  bool has_set_in() const { return rounds_of_youth_ == 0 && calm_rounds_ >= rounds_needed_; }

  void add_sample(Nanoseconds time, bool had_news) {
    if (samples_++ == 0) round_start_ = time;
    samples_with_news_ += had_news ? 1 : 0;
    if (samples_ < kLeastSamples || time < round_start_ + kSecond) return;
    calm_rounds_ = samples_with_news_ * kSamplesForEachNews <= samples_ ? calm_rounds_ + 1 : 0;
    if (rounds_of_youth_ != 0) --rounds_of_youth_;
    samples_ = samples_with_news_ = 0;
  }

  // Something has come that may not outlast a wait. Each time that ends the calm, the next takes twice as
  // long.
  void disturb() {
    if (has_set_in()) rounds_needed_ = std::min(2 * rounds_needed_, kMostRoundsNeeded);
    calm_rounds_ = samples_ = samples_with_news_ = 0;
  }

 private:
  // A round lasts a second or more.
  static constexpr uint64_t kLeastSamples = 200;
  static constexpr uint64_t kSamplesForEachNews = 20;
  static constexpr uint64_t kRoundsOfYouth = 25;
  static constexpr uint64_t kMostRoundsNeeded = 512;

  uint64_t rounds_of_youth_;  // Still to come.
  uint64_t rounds_needed_ = 1;
  uint64_t calm_rounds_ = 0;

  // Of this round.
  Nanoseconds round_start_ = 0;
  uint64_t samples_ = 0;
  uint64_t samples_with_news_ = 0;
};

}  // namespace hotline::kit
