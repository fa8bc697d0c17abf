#include "profile/sample_sums.h"

namespace hotline {
namespace {

// Of all but the size of its weight.
Fingerprint likeness_of(Fingerprint seed, const Sample& sample) {
  const auto pair = [](auto high, auto low) { return uint64_t{index_of(high)} << 32 | index_of(low); };
  const int sign = sample.weight > 0 ? 1 : sample.weight < 0 ? 2 : 0;
  return seed.with(sample.time)
      .with(pair(sample.owner, index_of(sample.state) << 16 | index_of(sample.wait) << 8 | sign))
      .with(pair(sample.task, sample.label))
      .with(pair(sample.stack, sample.thread));
}

}  // namespace

void SampleSums::add(const Profile& profile, std::vector<Sample> samples, std::vector<Sample>& sums,
                     const Measure* measure) {
  const Sightings sightings = measure == nullptr ? Sightings(profile, samples) : Sightings();
  if (!summing_.range.is_whole()) samples = split_by_range(profile.header, samples, measure, sightings);
  if (!summing_.threads) learn_threads(profile);
  const bool counts_samples = measure == nullptr && profile.header.unit == "samples";
  const Fingerprint seed = Fingerprint::seed();
  std::vector<Fingerprint> prints;
  prints.reserve(samples.size());
  for (Sample& sample : samples) {
    if (summing_.range.is_whole()) sample.time = sightings.time_for_sum(sample);
    blur(sample, counts_samples);
    prints.push_back(likeness_of(seed, sample));
  }
  FingerprintIndex& index = measure == nullptr ? own_index_ : measures_indexes_[measure->name];
  std::vector<uint32_t> numbers(samples.size());
  index.for_each(prints, [&](size_t i) {
    numbers[i] = index.find(prints[i], [&] {
      sums.emplace_back(samples[i]).weight = 0;
      return sums.size();
    });
  });
  // In a loop without branches, the waits for memory overlap.
  for (size_t i = 0; i < samples.size(); ++i) sums[numbers[i] - 1].weight += samples[i].weight;
}

void SampleSums::learn_threads(const Profile& profile) {
  for (uint32_t id = first_alike_.size(); id < profile.threads.size(); ++id) {
    const std::string& name = profile[profile[ThreadId{id}].name];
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

std::vector<Sample> SampleSums::split_by_range(const Header& header, const std::vector<Sample>& samples,
                                               const Measure* measure, const Sightings& sightings) {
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
    const int64_t inside = summing_.range.cut(header, sample).weight;
    if (inside != 0 || sample.weight == 0) add_part(kSumInsideRange, inside);
    if (inside != sample.weight) add_part(kSumOutsideRange, sample.weight - inside);
  }
  return parts;
}

}  // namespace hotline
