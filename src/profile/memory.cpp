#include "profile/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace hotline {

bool is_level(std::string_view measure) {
  return measure == kLiveMeasure || measure == kHeapMeasure || measure == kQueueMeasure;
}

const Measure* find_measure(const Profile& profile, std::string_view name) {
  const auto found = std::ranges::find(profile.measures, name, &Measure::name);
  return found == profile.measures.end() ? nullptr : &*found;
}

bool has_any_sample(const Profile& profile) {
  return !profile.samples.empty() ||
         std::ranges::any_of(profile.measures, [](const Measure& each) { return !each.samples.empty(); });
}

bool has_classes(const Profile& profile) {
  return std::ranges::any_of(profile.samples,
                             [](const Sample& sample) { return class_of(sample) != StringId::none; });
}

double sampling_step(const std::vector<Sample>& allocations) {
  std::vector<Sample> heaviest(std::min<size_t>(allocations.size(), 10));
  std::ranges::partial_sort_copy(allocations, heaviest, std::greater(), &Sample::weight, &Sample::weight);
  return heaviest.empty() ? 0 : static_cast<double>(heaviest.back().weight);
}

std::string what_bytes_are(const Header& header) {
  if (header.event == kAllocMeasure) return "allocated";
  return header.event == kLiveMeasure ? "live" : "of " + header.event;
}

std::string bytes_text(double bytes) {
  static constexpr std::array kUnits{"B", "KB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  for (; std::abs(bytes) >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  if (unit == 0) return fmt::format("{:.3g} B", bytes);
  const int decimals = std::abs(bytes) >= 99.95 ? 0 : std::abs(bytes) >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", bytes, decimals, kUnits[unit]);
}

}  // namespace hotline
