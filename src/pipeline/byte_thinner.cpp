#include "pipeline/byte_thinner.h"

#include <algorithm>
#include <cmath>

#include "base/byte_counts.h"

namespace hotline {

int64_t ByteThinner::weigh(Nanoseconds time, double bytes) {
  constexpr double kWalksPerSecond = 1000;
  constexpr double kRecent = 0.1;  // Seconds.
  bytes = std::min<double>(bytes, kMostSampleBytes);
  const double seconds = static_cast<double>(time - std::min(time, last_time_)) / kSecond;
  last_time_ = time;
  credit_ = std::min(credit_ + seconds * kWalksPerSecond, kAllowance);
  recent_bytes_ *= std::exp(-seconds / kRecent);
  const double shortage = std::max(1 - 2 * credit_ / kAllowance, 0.0);
  const double step =
      std::min<double>(shortage * recent_bytes_ / kRecent / kWalksPerSecond, kMostSampleBytes);
  recent_bytes_ += bytes;
  if (bytes < step && std::uniform_real_distribution(0.0, step)(random_) >= bytes) return 0;
  --credit_;
  return std::llround(std::max(bytes, step));
}

}  // namespace hotline
