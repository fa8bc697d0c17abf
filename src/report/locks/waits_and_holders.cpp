#include "report/locks/waits_and_holders.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "profile/labels.h"
#include "report/locks/contention.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

// Of all the time, for a line that waits; and of that line's waiting, for one that holds.
constexpr int64_t kLeastPartOfWaiter = 20;
constexpr int64_t kLeastPartOfHolder = 10;
constexpr size_t kMostHolders = 3;

using Spot = std::tuple<FunctionId, StringId, uint32_t>;  // With its file and line.

template <typename Thing>
class Weights {
 public:
  void add(Thing thing, int64_t weight) { weights_[thing] += weight; }

  std::vector<std::pair<int64_t, Thing>> heaviest_first() const {
    std::vector<std::pair<int64_t, Thing>> sorted;
    for (const auto& [thing, weight] : weights_) sorted.emplace_back(weight, thing);
    std::ranges::sort(sorted, std::greater());
    return sorted;
  }

 private:
  absl::flat_hash_map<Thing, int64_t> weights_;
};

class Spots {
 public:
  Spots(const Analysis& analysis, const Terminal& terminal)
      : profile_(analysis.profile), attribution_(analysis.attribution()), terminal_(terminal) {}

  Spot of(StackId stack) {
    const auto [entry, is_new] = known_.try_emplace(stack);
    return is_new ? entry->second = find(stack) : entry->second;
  }

  std::string text(const Spot& spot) const {
    constexpr size_t kLongestName = 40;
    const auto [function, file, line] = spot;
    const std::string& name = profile_[profile_[function].name];
    if (name.starts_with('[')) return name;
    const std::string brief =
        terminal_.rows == Terminal::kUnlimited ? name : shorten(name, kLongestName, Cut::middle);
    return line == 0 ? brief : fmt::format("{} in {}", place_label(profile_[file], line), brief);
  }

 private:
  // The own line; else the innermost frame of a library; else the innermost of all.
  Spot find(StackId stack) const {
    if (const RowId own = attribution_.of({.stack = stack}).line) {
      const Attribution::Line& line = attribution_.lines()[own];
      return {line.function, line.file, line.line};
    }
    std::optional<Spot> innermost;
    for (; stack != StackId::none; stack = profile_[stack].caller) {
      for (const Frame& frame : profile_[profile_[stack].location].frames) {
        if (profile_[frame.function].runtime == RuntimeKind::kernel) continue;
        const Spot spot{frame.function, file_of(profile_, frame), frame.line};
        if (attribution_.own().provenances()[frame.function].provenance != Provenance::platform) return spot;
        if (!innermost) innermost = spot;
      }
    }
    return innermost.value_or(Spot{});
  }

  const Profile& profile_;
  const Attribution& attribution_;
  const Terminal& terminal_;
  absl::flat_hash_map<StackId, Spot> known_;
};

struct WaitingLine {
  Weights<StringId> locks;
  Weights<Spot> holders;
};

std::string locks_text(const Profile& profile, const WaitingLine& line, int64_t waited) {
  const auto locks = line.locks.heaviest_first();
  const std::string& first = profile[locks[0].second];
  if (waited - locks[0].first > waited / kLeastPartOfHolder)
    return fmt::format("{} and {} more", first, locks.size() - 1);
  return first == "GIL" ? "the GIL" : first;
}

std::string holders_text(const Spots& spots, const WaitingLine& line, int64_t waited) {
  std::vector<std::string> parts;
  for (const auto& [weight, spot] : line.holders.heaviest_first()) {
    if (parts.size() == kMostHolders || (!parts.empty() && weight < waited / kLeastPartOfHolder)) break;
    parts.push_back(fmt::format("{} ({})", spots.text(spot), percent(weight, waited)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string waits_and_holders(const Analysis& analysis, size_t most, const Terminal& terminal) {
  const Selection& selection = analysis.selection;
  if (selection.sightings.empty() || selection.is_by_holders) return {};
  Spots spots(analysis, terminal);
  Weights<Spot> waiters;
  absl::flat_hash_map<Spot, WaitingLine> lines;
  int64_t contended = 0;
  for (const Sample& sample : analysis.profile.samples) {
    if (!is_contention(selection, analysis.attribution(), sample)) continue;
    const Spot spot = spots.of(sample.stack);
    contended += sample.weight;
    waiters.add(spot, sample.weight);
    lines[spot].locks.add(sample.label, sample.weight);
    if (const Sample* holder = selection.sightings.of(sample))
      lines[spot].holders.add(spots.of(holder->stack), sample.weight);
  }
  const int64_t least = analysis.busy() / kLeastPartOfWaiter;
  std::string text;
  for (const auto& [waited, spot] : waiters.heaviest_first()) {
    if (most-- == 0 || (text.empty() ? contended : waited) <= least) break;
    text += paragraph(fmt::format("{} waits for {} at {}", percent(waited, analysis.busy()),
                                  locks_text(analysis.profile, lines[spot], waited), spots.text(spot)),
                      Style::bold, terminal);
    if (const std::string holders = holders_text(spots, lines[spot], waited); !holders.empty())
      text += paragraph("  held meanwhile at " + holders, Style::plain, terminal);
  }
  return text;
}

}  // namespace hotline
