#include "report/aggregate/noise.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "profile/memory.h"

namespace hotline {
namespace {

class RowVariances {
 public:
  RowVariances(const Analysis& analysis, Key key) : header_(analysis.profile.header) {
    if (header_.unit != kBytes || !is_sampled(header_)) return;
    // Other weights must not make for another guess of what is own.
    Selection spread{.profile = analysis.profile, .own_patterns = {""}};
    for (uint32_t id = 0; sets_idle_aside(key) && id < spread.profile.functions.size(); ++id)
      spread.own_functions.push_back(analysis.attribution().own().contains(FunctionId{id}));
    for (Sample& sample : spread.profile.samples) sample.weight = variance_of(header_, sample.weight);
    for (const Row& row : Analysis(spread).rows(key)) costs_[identity(row)] = row.cost;
  }

  Variance of(const Row& row, Cost cost) {
    if (!is_sampled(header_) || !cost.any()) return {};
    if (header_.unit == kBytes) cost = costs_[identity(row)];
    return {static_cast<double>(cost.self) * variance_unit(header_),
            static_cast<double>(cost.total) * variance_unit(header_)};
  }

 private:
  using Identity = std::tuple<std::string, StringId, uint32_t, FunctionId>;
  static Identity identity(const Row& row) { return {row.name, row.file, row.line, row.function}; }

  const Header& header_;
  std::map<Identity, Cost> costs_;
};

}  // namespace

bool is_sampled(const Header& header) {
  return header.unit == "samples" || (header.unit == kBytes && header.event_period >= 1);
}

double variance_unit(const Header& header) { return header.unit == kBytes ? header.event_period : 1; }

int64_t variance_of(const Header& header, int64_t weight) {
  if (!is_sampled(header)) return 0;
  const auto size = static_cast<double>(weight);
  if (header.unit != kBytes || size >= header.event_period) return weight;
  return static_cast<int64_t>(std::ceil(size * std::max(size, 0.0) / header.event_period));
}

double total_variance(const Profile& profile) {
  int64_t sum = 0;
  for (const Sample& sample : profile.samples) sum += variance_of(profile.header, sample.weight);
  return static_cast<double>(sum) * variance_unit(profile.header);
}

void add_variances(std::vector<Change>& changes, const Analysis& before, const Analysis& after, Key key) {
  RowVariances old_rows(before, key);
  RowVariances new_rows(after, key);
  for (Change& change : changes) {
    change.old_variance = old_rows.of(change.after.any() ? change.old_row : change.row, change.before);
    change.new_variance = new_rows.of(change.row, change.after);
  }
}

bool is_noise(double before, double after, double variance) {
  return std::abs(after - before) < 3 * std::sqrt(variance);
}

}  // namespace hotline
