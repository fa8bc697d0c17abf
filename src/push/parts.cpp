#include "push/parts.h"

#include <algorithm>
#include <span>

#include "base/byte_reader.h"
#include "formats/pprof/write.h"
#include "profile/measure.h"
#include "profile/memory.h"

namespace hotline {
namespace {

// The defaults are in Pyroscope's pkg/validation/limits.go.
constexpr size_t kMostSamples = 16'000;
// A profile may have 4 MiB, but all of a tenant's clients share a burst of 2.
constexpr size_t kLargestPart = 1 << 20;
// What began over an hour ago is refused, which must not take the rest of a long interval with it.
constexpr Nanoseconds kLongestPart = 600 * kSecond;

// A gzip file ends with it.
size_t unpacked_size(const std::string& packed) {
  return ByteReader(as_bytes(packed).last(sizeof(uint32_t))).u32();
}

class Splitter {
 public:
  explicit Splitter(Profile interval)
      : profile_(std::move(interval)), start_(profile_.header.start), duration_(profile_.duration) {}

  std::vector<PushPart> split() {
    std::vector<Sample> samples = std::exchange(profile_.samples, {});
    const auto stretch_of = [&](const Sample& sample) {
      return std::min(sample.time, duration_) / kLongestPart;
    };
    // Stacks with near ids have most functions in common, so the parts repeat few names.
    const auto key = [&](const Sample& sample) {
      return std::tuple(stretch_of(sample), sample.stack, profile_[profile_[sample.thread].process].name,
                        sample.state);
    };
    std::ranges::sort(samples, {}, key);
    std::vector<Sample> sums;
    for (const Sample& sample : samples) {
      if (sums.empty() || key(sums.back()) != key(sample)) sums.emplace_back(sample).weight = 0;
      sums.back().weight += sample.weight;
    }
    std::span<const Sample> rest = sums;
    do {
      const Nanoseconds stretch = rest.empty() ? 0 : stretch_of(rest.front());
      const size_t count = std::ranges::upper_bound(rest, stretch, {}, stretch_of) - rest.begin();
      profile_.header.start = start_ + stretch * kLongestPart;
      profile_.duration = std::min(kLongestPart, duration_ - stretch * kLongestPart);
      add(rest.first(count));
      rest = rest.subspan(count);
    } while (!rest.empty());
    return std::move(parts_);
  }

 private:
  void add(std::span<const Sample> samples) {
    if (samples.size() <= kMostSamples) {
      profile_.samples.assign(samples.begin(), samples.end());
      std::string body = write_pprof(profile_, PprofLabels::few);
      if (const size_t size = unpacked_size(body); size <= kLargestPart || samples.size() <= 1) {
        parts_.push_back({profile_.header.start, profile_.duration, std::move(body), size});
        // Each has a time of its own, so that none can be taken for a copy of another.
        profile_.header.start += kMillisecond;
        return;
      }
    }
    add(samples.first(samples.size() / 2));
    add(samples.subspan(samples.size() / 2));
  }

  Profile profile_;
  Nanoseconds start_;
  Nanoseconds duration_;
  std::vector<PushPart> parts_;
};

}  // namespace

// The server names a request after its first sample type, so memory cannot share one with time.
std::vector<PushPart> split_for_push(Profile interval) {
  std::vector<PushPart> memory;
  for (Measure& measure : interval.measures) {
    if (!is_alloc_or_live(measure.name) || measure.samples.empty()) continue;
    // What is live is so at the end, whenever it was allocated.
    for (Sample& sample : measure.samples)
      sample.time = is_level(measure.name) ? interval.duration - 1 : sample.time;
    std::ranges::move(Splitter(with_only(interval, measure.name)).split(), std::back_inserter(memory));
  }
  std::vector<PushPart> parts = Splitter(std::move(interval)).split();
  std::ranges::move(memory, std::back_inserter(parts));
  return parts;
}

}  // namespace hotline
