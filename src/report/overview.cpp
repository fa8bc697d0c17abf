#include "report/overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "profile/memory.h"
#include "report/text/text_table.h"

namespace hotline {
namespace {

template <typename Amount>
using Reasons = std::map<std::string, Amount>;

template <typename Amount>
std::string list_reasons(const Reasons<Amount>& reasons, bool in_bytes = false) {
  constexpr size_t kMostReasons = 5;
  if (reasons.size() == 1) return reasons.begin()->first;
  std::vector<std::pair<std::string, Amount>> sorted(reasons.begin(), reasons.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& reason) { return reason.second; });
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(sorted.size(), kMostReasons); ++i) {
    parts.push_back(fmt::format(
        "{} ({})", sorted[i].first,
        in_bytes ? bytes_text(static_cast<double>(sorted[i].second)) : std::to_string(sorted[i].second)));
  }
  if (sorted.size() > kMostReasons) parts.push_back(fmt::format("{} more", sorted.size() - kMostReasons));
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string amount(auto count, std::string_view unit) {
  if (unit == kBytes) return bytes_text(static_cast<double>(count));
  return fmt::format("{} {}", count, count == 1 && unit == "samples" ? "sample" : unit);
}

std::string seconds_text(double nanoseconds) {
  if (nanoseconds < kSecond) return fmt::format("{:.0f} ms", nanoseconds / kMillisecond);
  return fmt::format("{:.2f} s", nanoseconds / kSecond);
}

// The weight beneath each "[truncated: why]", by why.
Reasons<int64_t> incomplete_stacks(const Profile& profile) {
  std::vector<StringId> cut_by(profile.stacks.size());
  for (uint32_t id = 1; id < cut_by.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    if (stack.caller != StackId::none) {
      cut_by[id] = cut_by[index_of(stack.caller)];
    } else if (const Frame& root = profile[stack.location].frames.back(); root.kind == FrameKind::truncated) {
      cut_by[id] = profile[root.function].name;
    }
  }
  std::map<StringId, int64_t> weights;
  Reasons<int64_t> reasons;
  for (const Sample& sample : profile.samples) {
    if (sample.stack == StackId::none) reasons["no stack was recorded"] += sample.weight;
    const StringId name = cut_by[index_of(sample.stack)];
    if (name != StringId::none) weights[name] += sample.weight;
  }
  for (const auto& [name, weight] : weights) {
    constexpr std::string_view kPrefix = "[truncated: ";
    std::string why = profile[name];
    if (why.starts_with(kPrefix)) why = why.substr(kPrefix.size(), why.size() - kPrefix.size() - 1);
    reasons[why] += weight;
  }
  return reasons;
}

// PHP's is that of the moment at which its heap was fullest. Other tools choose moments of their own.
std::string_view moment_of_live(const Profile& profile) {
  if (profile.header.capture == "JFR" || profile.header.capture == "pprof") return "";
  const bool is_php =
      std::ranges::find(profile.functions, RuntimeKind::php, &Function::runtime) != profile.functions.end();
  return is_php ? " at the peak" : " at the end";
}

std::string headline(const Selection& selection, int64_t total) {
  const Profile& profile = selection.profile;
  const Header& header = profile.header;
  std::string text = amount(total, header.unit);
  if (is_in_bytes(profile) && is_alloc_or_live(header.event)) {
    text += fmt::format(" {}{}", what_bytes_are(header),
                        header.event == kLiveMeasure ? moment_of_live(profile) : "");
  } else if (!header.event.empty() && header.event != header.unit) {
    text += " of " + header.event;
  }
  if (profile.duration > 0 && !is_level(header.event))
    text += " in " + seconds_text(static_cast<double>(profile.duration));
  if (selection.filtered) {
    text += fmt::format(
        ", filtered from {} ({})",
        is_in_bytes(profile) ? amount(selection.whole_total, kBytes) : std::to_string(selection.whole_total),
        percent(total, selection.whole_total));
  }
  return text;
}

// Of the rows "[not sampled: WHY]", before any filter.
int64_t weight_not_sampled(const Selection& selection) {
  const Profile& profile = selection.profile;
  const auto is_such_a_row = [&](StackId stack) {
    if (stack == StackId::none || profile[stack].caller != StackId::none) return false;
    const Frame& frame = profile[profile[stack].location].frames.front();
    return profile[profile[frame.function].name].starts_with("[not sampled: ");
  };
  int64_t weight = 0;
  for (const Sample& sample : profile.samples) weight += is_such_a_row(sample.stack) ? sample.weight : 0;
  for (size_t stack = 0; stack < selection.dropped.size(); ++stack)
    weight += is_such_a_row(static_cast<StackId>(stack)) ? selection.dropped[stack].self : 0;
  return weight;
}

void compare_with_cpu_time(const Selection& selection, Overview& overview) {
  const Profile& profile = selection.profile;
  if (profile.cpu_time == 0 || profile.header.period == 0 || profile.header.unit != "samples") return;
  const auto period = static_cast<double>(profile.header.period);
  const auto used = static_cast<double>(profile.cpu_time);
  const double in_rows = static_cast<double>(selection.whole_running) * period;
  const double sampled = in_rows - static_cast<double>(weight_not_sampled(selection)) * period;
  overview.facts.push_back(fmt::format("{}{} sampled of {} of CPU time", selection.filtered ? "in all, " : "",
                                       seconds_text(sampled), seconds_text(used)));
  const double missing = used - in_rows - static_cast<double>(overview.lost) * period;
  if (missing < 0.1 * used || missing < 20 * period) return;
  overview.warnings.push_back(
      fmt::format("{} of CPU time ({:.0f}%) is in no sample: it went to threads or processes too short for "
                  "one (raise -F), or to kernel code, which only root can sample",
                  seconds_text(missing), 100 * missing / used));
}

}  // namespace

Overview overview_of(const Selection& selection) {
  const Profile& profile = selection.profile;
  Overview overview{.notes = profile.notes};
  for (const Sample& sample : profile.samples) {
    overview.total += sample.weight;
    overview.whole += std::abs(sample.weight);
    if (sample.state == ThreadState::waiting) overview.waiting += sample.weight;
  }
  const int64_t total = overview.total;
  overview.facts.push_back(headline(selection, total));
  if (profile.header.wall && total != 0) {
    overview.facts.push_back(fmt::format("{} running, {} waiting", percent(total - overview.waiting, total),
                                         percent(overview.waiting, total)));
  }

  overview.warnings = selection.unmatched;
  overview.warnings.insert(overview.warnings.end(), selection.unmatched_own.begin(),
                           selection.unmatched_own.end());
  const Reasons<int64_t> incomplete = incomplete_stacks(profile);
  int64_t cut = 0;
  for (const auto& reason : incomplete) cut += reason.second;
  overview.complete = total - cut;
  if (cut != 0) {
    overview.warnings.push_back(fmt::format("incomplete stacks in {} ({}): {}",
                                            amount(cut, profile.header.unit), percent(cut, overview.whole),
                                            list_reasons(incomplete, is_in_bytes(profile))));
  }

  Reasons<uint64_t> losses;
  for (const Loss& loss : profile.losses) {
    overview.lost += loss.count;
    losses[loss.reason == StringId::none ? "no reason was recorded" : profile[loss.reason]] += loss.count;
  }
  if (overview.lost != 0) {
    overview.warnings.push_back(
        fmt::format("{} lost: {}", amount(overview.lost, "samples"), list_reasons(losses)));
  }
  if (profile.samples.empty() && !selection.filtered) {
    // Only allocations that were sampled give it a period.
    if (profile.header.event == kLiveMeasure && profile.header.event_period > 0) {
      overview.notes.emplace_back("nothing is live: all that was sampled has been freed");
    } else if (is_alloc_or_live(profile.header.event)) {
      overview.warnings.emplace_back(kNoAllocations);
    }
  }

  compare_with_cpu_time(selection, overview);
  if (overview.whole != total) {
    overview.notes.push_back(fmt::format(
        "some amounts are negative, as in a difference; shares are of all gains and losses together, {}",
        amount(overview.whole, profile.header.unit)));
  }
  if (selection.filtered && !profile.call_counts.empty()) {
    overview.notes.emplace_back("calls are those of the whole run, whatever the filters");
  }
  return overview;
}

std::string render(const Overview& overview, const Terminal& terminal, Style facts) {
  std::string text = overview.facts.empty()
                         ? ""
                         : paragraph(fmt::to_string(fmt::join(overview.facts, "; ")), facts, terminal);
  for (const std::string& each : overview.warnings)
    text += paragraph("warning: " + each, Style::warm, terminal);
  for (const std::string& each : overview.notes) text += paragraph("note: " + each, Style::plain, terminal);
  return text;
}

}  // namespace hotline
