#include "report/locks/contention.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "base/error.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

bool is_for_a_lock(WaitKind wait) { return wait == WaitKind::lock || wait == WaitKind::gil; }

// The threads of some pools queue for a lock, and the one that has it waits for work on behalf of all.
bool follows_an_idle_peer(const Selection& selection, const Attribution& attribution, const Sample& wait) {
  const Sample* holder = selection.sightings.of(wait);
  if (holder == nullptr || holder->state != ThreadState::waiting ||
      attribution.of(*holder).wait != WaitKind::idle) {
    return false;
  }
  const auto function_at = [&](StackId stack) {
    return attribution.lines()[attribution.of({.stack = stack}).line].function;
  };
  return function_at(holder->stack) == function_at(wait.stack);
}

// Other tools' files, and frozen runs, have no sightings.
StackId add_unrecorded_holder(Profile& profile) {
  const FunctionId function = profile.functions.add(
      {.name = profile.strings.add("[unknown holder: this file does not say where it was]")});
  return profile.stacks.add(
      {.location = profile.locations.add({.frames = {{.function = function, .kind = FrameKind::activity}}})});
}

void move_to_holders(Selection& selection) {
  Profile& profile = selection.profile;
  StackId unrecorded{};
  for (Sample& sample : profile.samples) {
    if (sample.label == StringId::none) continue;
    const Sample* holder = selection.sightings.of(sample);
    if (holder == nullptr && unrecorded == StackId::none) unrecorded = add_unrecorded_holder(profile);
    sample.stack = holder != nullptr ? holder->stack : unrecorded;
    sample.task = holder != nullptr ? holder->task : StringId::none;
    if (holder != nullptr || sample.owner != ThreadId::none)
      sample.thread = holder != nullptr ? holder->thread : sample.owner;
  }
  if (!selection.own_functions.empty()) selection.own_functions.resize(profile.functions.size());
  selection.is_by_holders = true;
  profile.notes.insert(profile.notes.begin(),
                       "each wait for a lock is charged to the stack that held the lock");
}

}  // namespace

bool is_contention(const Selection& selection, const Attribution& attribution, const Sample& sample) {
  if (sample.state != ThreadState::waiting || !names_a_lock(selection.profile, sample)) return false;
  return selection.is_by_holders || (is_for_a_lock(attribution.of(sample).wait) &&
                                     !follows_an_idle_peer(selection, attribution, sample));
}

void mark_contention(Selection& selection, bool to_holders) {
  Profile& profile = selection.profile;
  if (!profile.header.wall) fail("this profile holds no waiting time; record with --wall");
  const Attribution attribution(selection);
  int64_t contended = 0;
  int64_t unnamed = 0;
  for (Sample& sample : profile.samples) {
    const WaitKind wait = attribution.of(sample).wait;
    if (is_contention(selection, attribution, sample)) {
      contended += sample.weight;
      sample.wait = wait;
    } else {
      if (is_for_a_lock(wait) && !names_a_lock(profile, sample)) unnamed += sample.weight;
      sample.label = StringId::none;
    }
  }
  if (contended == 0)
    profile.notes.emplace_back("no thread was seen to wait for a lock that Hotline can name");
  if (unnamed > contended / 100) {
    profile.notes.push_back(fmt::format(
        "left out: {} of waiting for conditions, semaphores, and locks that do not say who holds them",
        amount_text(profile, unnamed)));
  }
  if (to_holders) move_to_holders(selection);
}

std::vector<Row> lock_rows(const Selection& selection, const Attribution& attribution) {
  const Profile& profile = selection.profile;
  absl::flat_hash_map<StringId, Cost> costs;
  for (const Sample& sample : profile.samples) {
    if (is_contention(selection, attribution, sample)) costs[sample.label] += cost_of(sample);
  }
  std::vector<Row> rows;
  for (const auto& [lock, cost] : costs) rows.push_back({.name = profile[lock], .cost = cost});
  sort_rows(profile, rows);
  return rows;
}

}  // namespace hotline
