#include "report/aggregate/comparison.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "profile/measure.h"
#include "profile/memory.h"

namespace hotline {
namespace {

using TwinKey = std::tuple<std::string_view, std::string_view, uint32_t>;
enum class Likeness { name_and_file, name_file_and_line, name };

// The functions that are not yet `paired`, in groups that are alike, each in the order of its source.
std::map<TwinKey, std::vector<FunctionId>> alike_functions(const Profile& profile,
                                                           const std::vector<FunctionId>& same,
                                                           const std::vector<FunctionId>& paired,
                                                           Likeness likeness) {
  std::map<TwinKey, std::vector<FunctionId>> groups;
  for (uint32_t id = 1; id < same.size(); ++id) {
    if (same[id] != FunctionId{id} || paired[id] != FunctionId::none) continue;
    const Function& function = profile[same[id]];
    const StringId home = function.file == StringId::none ? profile[function.module].path : function.file;
    groups[{profile[function.name], likeness == Likeness::name ? "" : base_name(profile[home]),
            likeness == Likeness::name_file_and_line ? function.start_line : 0}]
        .push_back(same[id]);
  }
  for (auto& group : groups) {
    std::ranges::sort(group.second, {}, [&](FunctionId id) {
      return std::tie(profile[profile[id].file], profile[id].start_line);
    });
  }
  return groups;
}

struct Pairing {
  bool by_line = false;
  bool by_callee = false;
};
using RowIdentity = std::tuple<FunctionId, std::string, int64_t, std::string_view>;

RowIdentity identify(const Profile& profile, const Row& row, FunctionId function, int64_t moved_by,
                     Pairing pairing) {
  if (row.function == FunctionId::none) return {FunctionId::none, row.name, 0, ""};
  const std::string_view callee = pairing.by_callee ? std::string_view(via_name(profile, row.via)) : "";
  if (!pairing.by_line || row.line == 0) return {function, "", 0, callee};
  return {function, std::string(base_name(profile[row.file])), row.line + moved_by, callee};
}

std::string main_callee(const Row& row, const Profile& profile) {
  return row.via_self < row.cost.self / 2 ? "" : via_name(profile, row.via);
}

std::string measure_of(const Header& header) {
  return fmt::format("{}{}{}{}", header.unit, header.event.empty() ? "" : " of ", header.event,
                     header.wall ? " with --wall" : "");
}

}  // namespace

double comparable_scale(const Profile& old_profile, const Profile& new_profile) {
  const Header& before = old_profile.header;
  const Header& after = new_profile.header;
  if (before.unit != after.unit || before.wall != after.wall || !is_same_event(before, after)) {
    fail("cannot compare {} with {}; make both profiles in the same way", measure_of(before),
         measure_of(after));
  }
  for (const Profile* profile : {&old_profile, &new_profile}) {
    if (std::ranges::any_of(profile->samples, &Sample::weight)) continue;
    // A run whose allocations were sampled may well have freed them all.
    if (before.event == kLiveMeasure && profile->header.event_period > 0) continue;
    if (!profile->outcome.uncounted.empty()) {
      fail("nothing to compare: the {} run is incomplete: {}", profile == &old_profile ? "old" : "new",
           profile->outcome.uncounted.front().value);
    }
    if (is_alloc_or_live(before.event) && profile->header.event_period == 0 &&
        profile->header.capture != "pprof")
      fail("nothing to compare: no allocation was sampled in the {} run",
           profile == &old_profile ? "old" : "new");
    fail(
        "nothing to compare: the {} profile has no {} that pass the filters; check them with 'hotline "
        "report'",
        profile == &old_profile ? "old" : "new", before.unit);
  }
  return period_ratio(before, after);
}

std::vector<FunctionId> find_twins(const Profile& from, const Profile& to) {
  const std::vector<FunctionId> same_from = same_functions(from);
  const std::vector<FunctionId> same_to = same_functions(to);
  std::vector<FunctionId> twins(same_from.size());
  std::vector<FunctionId> backwards(same_to.size());
  for (const Likeness likeness : {Likeness::name_and_file, Likeness::name_file_and_line, Likeness::name}) {
    const auto theirs = alike_functions(to, same_to, backwards, likeness);
    for (const auto& [key, group] : alike_functions(from, same_from, twins, likeness)) {
      const auto match = theirs.find(key);
      if (match == theirs.end() || match->second.size() != group.size()) continue;
      for (size_t i = 0; i < group.size(); ++i) {
        twins[index_of(group[i])] = match->second[i];
        backwards[index_of(match->second[i])] = group[i];
      }
    }
  }
  for (uint32_t id = 1; id < twins.size(); ++id) twins[id] = twins[index_of(same_from[id])];
  return twins;
}

int64_t lines_moved(const Function& function, StringId file, const Function& twin) {
  const bool can_move = file == function.file && function.start_line != 0 && twin.start_line != 0;
  return can_move ? int64_t{twin.start_line} - function.start_line : 0;
}

std::vector<Change> compare_rows(const Analysis& before, const Analysis& after, Key key) {
  const std::vector<FunctionId> twins = find_twins(before.profile, after.profile);
  std::vector<Row> old_rows = before.rows(key);
  std::vector<Change> changes;
  for (const Row& row : after.rows(key)) {
    changes.push_back({.row = row,
                       .file = after.profile[row.file],
                       .via = main_callee(row, after.profile),
                       .after = row.cost});
  }
  const auto pair_by = [&](Pairing pairing) {
    std::multimap<RowIdentity, Change*> unmatched;
    for (Change& change : changes) {
      if (!change.before.any())
        unmatched.emplace(identify(after.profile, change.row, change.row.function, 0, pairing), &change);
    }
    std::erase_if(old_rows, [&](const Row& row) {
      if (!pairing.by_line && pairing.by_callee && row.via == FunctionId::none) return false;
      const FunctionId twin = twins[index_of(row.function)];
      const int64_t moved_by = lines_moved(before.profile[row.function], row.file, after.profile[twin]);
      const RowIdentity identity = identify(before.profile, row, twin, moved_by, pairing);
      const auto match = unmatched.lower_bound(identity);
      if (match == unmatched.end() || match->first != identity) return false;
      Change& change = *match->second;
      change.before = row.cost;
      change.old_row = row;
      if (row.cost.self > change.after.self) change.via = main_callee(row, before.profile);
      unmatched.erase(match);
      return true;
    });
  };
  // An edit within a function moves some of its lines, and those are known by what they call.
  if (key == Key::own) {
    pair_by({.by_line = true, .by_callee = true});
    pair_by({.by_callee = true});
  }
  pair_by({.by_line = key != Key::function});
  for (const Row& row : old_rows) {
    changes.push_back({.row = row,
                       .file = before.profile[row.file],
                       .via = main_callee(row, before.profile),
                       .before = row.cost});
  }
  return changes;
}

}  // namespace hotline
