#pragma once

#include <algorithm>

namespace hotline::hotspot {

// Charges what a JVM's own counters of allocated bytes have gained to the windows between the breakpoints'
// rests. An estimate is what a window's hits suggest by themselves.
class GainAccount {
 public:
  void add_unrested(double estimate, double gain) { advance_ += estimate - gain; }

  // A window may be the last, so it stands for the rest before it and, in advance, for half a usual one.
  double charge_window(double estimate, double gain) {
    usual_gain_ += (gain - usual_gain_) / kMemory;
    const double due = std::max(gain - advance_ + usual_gain_ / 2, gain / 2);
    // Far more than its own hits suggest may be of other code, which has since stopped, and so waits for more
    // hits. But on a crowded machine hits cost more than was measured, and every window suggests too little.
    const double most = kMostSurprise * usual_correction_;
    usual_correction_ += (std::clamp(gain / estimate, 1.0, most) - usual_correction_) / kMemory;
    const double charge = std::min(due, most * estimate);
    advance_ += charge - gain;
    return charge;
  }

 private:
  static constexpr double kMemory = 4;  // In windows.
  static constexpr double kMostSurprise = 3;

  double usual_gain_ = 0;
  double usual_correction_ = 1;
  double advance_ = 0;  // What was charged beyond the gains.
};

}  // namespace hotline::hotspot
