#include "profile/sample_sums.h"

#include <absl/hash/hash.h>

namespace hotline {
namespace {

bool is_alike(Sample sum, const Sample& sample) {
  const int64_t weight = std::exchange(sum.weight, sample.weight);
  return sum == sample && (weight <=> 0) == (sample.weight <=> 0);
}

}  // namespace

void SampleSums::add(std::vector<Sample> samples, std::vector<Sample>& sums, const Measure* measure) {
  const Sightings sightings = measure == nullptr ? Sightings(profile_, samples) : Sightings();
  if (!summing_.range.is_whole()) samples = split_by_range(samples, measure, sightings);
  if (!summing_.threads) learn_threads();
  const bool counts_samples = measure == nullptr && profile_.header.unit == "samples";
  std::vector<uint32_t> hashes;
  hashes.reserve(samples.size());
  for (Sample& sample : samples) {
    if (summing_.range.is_whole()) sample.time = sightings.time_for_sum(sample);
    blur(sample, counts_samples);
    hashes.push_back(
        absl::HashOf(sample.stack, sample.thread, sample.task, sample.label, sample.owner, sample.time));
  }
  RowIndex& index = measure == nullptr ? own_index_ : measures_indexes_[measure->name];
  const auto add_one = [&](size_t i) {
    uint32_t& number =
        index.find(hashes[i], [&](uint32_t row) { return is_alike(sums[row - 1], samples[i]); });
    if (number != 0) {
      sums[number - 1].weight += samples[i].weight;
    } else {
      sums.push_back(samples[i]);
      number = sums.size();
    }
  };
  index.for_each(hashes, add_one, [&](uint32_t row) { return sums.data() + (row - (row != 0)); });
}

void SampleSums::learn_threads() {
  for (uint32_t id = first_alike_.size(); id < profile_.threads.size(); ++id) {
    const std::string& name = profile_[profile_[ThreadId{id}].name];
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    first_alike_.push_back(first_of_name_.try_emplace(stem, ThreadId{id}).first->second);
  }
}

void SampleSums::blur(Sample& sample, bool counts_samples) {
  if (!summing_.threads) sample.thread = first_alike_[index_of(sample.thread)];
  if (summing_.tasks || sample.task == StringId::none) return;
  if (first_task_ == StringId::none) first_task_ = sample.task;
  sample.task = first_task_;
  // That label is no class and no lock: it tells one request or Erlang process from the next.
  if (counts_samples && sample.state == ThreadState::running && sample.weight != 0)
    sample.label = StringId::none;
}

std::vector<Sample> SampleSums::split_by_range(const std::vector<Sample>& samples, const Measure* measure,
                                               const Sightings& sightings) {
  std::vector<Sample> parts;
  parts.reserve(samples.size());
  for (const Sample& sample : samples) {
    const auto add_part = [&](Nanoseconds side, int64_t weight) {
      parts.push_back(sample);
      parts.back().time = side | sightings.time_for_sum(sample);
      parts.back().weight = weight;
    };
    if (measure != nullptr) {
      add_part(summing_.range.contains(sample.time) ? kSumInsideRange : kSumOutsideRange, sample.weight);
      continue;
    }
    saw_times_ |= sample.time != 0;
    const int64_t inside = summing_.range.cut(profile_.header, sample).weight;
    if (inside != 0 || sample.weight == 0) add_part(kSumInsideRange, inside);
    if (inside != sample.weight) add_part(kSumOutsideRange, sample.weight - inside);
  }
  return parts;
}

}  // namespace hotline
