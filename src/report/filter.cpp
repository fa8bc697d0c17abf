#include "report/filter.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "profile/call_costs.h"
#include "profile/labels.h"
#include "profile/time_range.h"
#include "profile/tree_edges.h"
#include "report/known_names.h"
#include "report/locks/contention.h"
#include "report/memory/allocator_frames.h"
#include "report/own/named_code.h"
#include "report/pattern.h"

namespace hotline {
namespace {

// Indexed by an id.
using Chosen = std::vector<char>;

using Unmatched = std::vector<std::string>;

bool any_of(const Chosen& chosen) { return std::ranges::any_of(chosen, std::identity()); }

Chosen functions_named(const Profile& profile, const std::string& text, std::string_view option) {
  Chosen chosen(profile.functions.size());
  for (uint32_t id = 1; id < chosen.size(); ++id) chosen[id] = profile[profile[FunctionId{id}].name] == text;
  if (any_of(chosen) && !RE2(text, RE2::Quiet).ok()) return chosen;
  const Pattern pattern(text, option);
  for (uint32_t id = 1; id < chosen.size(); ++id) {
    if (pattern.found_in(profile[profile[FunctionId{id}].name])) chosen[id] = true;
  }
  return chosen;
}

Chosen functions_named_or_in(const Profile& profile, const std::string& text, std::string_view option) {
  const bool place_first = looks_like_place(text);
  Chosen chosen = place_first ? functions_in(profile, text) : functions_named(profile, text, option);
  if (any_of(chosen)) return chosen;
  return place_first ? functions_named(profile, text, option) : functions_in(profile, text);
}

Chosen matching_functions(const Profile& profile, const std::vector<std::string>& patterns,
                          std::string_view option, Unmatched& unmatched,
                          decltype(functions_named) find = functions_named) {
  Chosen chosen(profile.functions.size());
  for (const std::string& text : patterns) {
    const Chosen found = find(profile, text, option);
    std::ranges::transform(chosen, found, chosen.begin(), std::logical_or());
    if (any_of(found) || profile.samples.empty()) continue;
    unmatched.push_back(fmt::format("{} '{}' matches nothing; some names that exist: {}", option, text,
                                    some_function_names(profile, text)));
  }
  return chosen;
}

// The stacks with a frame of one of `functions`.
Chosen stacks_through(const Profile& profile, const Chosen& functions) {
  Chosen chosen(profile.stacks.size());
  for (uint32_t id = 1; id < chosen.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    chosen[id] = chosen[index_of(stack.caller)] ||
                 std::ranges::any_of(profile[stack.location].frames,
                                     [&](const Frame& frame) { return functions[index_of(frame.function)]; });
  }
  return chosen;
}

Chosen choose_stacks(const Profile& profile, const Filter& filter, Unmatched& unmatched) {
  Chosen chosen(profile.stacks.size(), true);
  if (!filter.focus.empty()) {
    chosen = stacks_through(profile, matching_functions(profile, filter.focus, "--focus", unmatched));
  }
  if (!filter.ignore.empty()) {
    const Chosen ignored =
        stacks_through(profile, matching_functions(profile, filter.ignore, "--ignore", unmatched));
    for (uint32_t id = 0; id < chosen.size(); ++id) chosen[id] &= !ignored[id];
  }
  if (!filter.only.empty()) {
    const Chosen functions = matching_functions(profile, filter.only, "--only", unmatched);
    for (uint32_t id = 0; id < chosen.size(); ++id) {
      const std::vector<Frame>& frames = profile[profile[StackId{id}].location].frames;
      chosen[id] &= !frames.empty() && functions[index_of(frames.front().function)];
    }
  }
  return chosen;
}

// What a thread, a process or a task answers to.
struct Identity {
  uint32_t number = 0;
  std::vector<std::string> names;
  std::string label;
};

Chosen choose_named(uint32_t count, const std::vector<std::string>& wanted, std::string_view option,
                    Unmatched& unmatched, const std::function<Identity(uint32_t)>& identify) {
  Chosen chosen(count, wanted.empty());
  for (const std::string& text : wanted) {
    bool found = false;
    bool any_numbers = false;
    for (uint32_t id = 1; id < count; ++id) {
      const Identity each = identify(id);
      any_numbers |= each.number != 0;
      if (text == each.label || std::ranges::count(each.names, text) > 0 ||
          (each.number != 0 && text == std::to_string(each.number))) {
        chosen[id] = found = true;
      }
    }
    if (found) continue;
    std::optional<Pattern> pattern;
    if (!any_numbers || text.find_first_not_of("0123456789") != std::string::npos)
      pattern.emplace(text, option);
    std::vector<std::string> names;
    for (uint32_t id = 1; id < count; ++id) {
      const Identity each = identify(id);
      for (const std::string& name : each.names) {
        if (pattern && pattern->found_in(name)) chosen[id] = found = true;
      }
      if (!each.label.empty()) names.push_back(each.label);
    }
    if (found) continue;
    unmatched.push_back(fmt::format("{} '{}' matches nothing; some names that exist: {}", option, text,
                                    some_names(std::move(names), text)));
  }
  return chosen;
}

Chosen choose_threads(const Profile& profile, const Filter& filter, Unmatched& unmatched) {
  Chosen threads =
      choose_named(profile.threads.size(), filter.threads, "--thread", unmatched, [&](uint32_t id) {
        const Thread& thread = profile[ThreadId{id}];
        return Identity{thread.tid, {profile[thread.name]}, thread_label(profile, ThreadId{id})};
      });
  const Chosen processes =
      choose_named(profile.processes.size(), filter.processes, "--process", unmatched, [&](uint32_t id) {
        const Process& process = profile[ProcessId{id}];
        return Identity{process.pid,
                        {profile[process.name], profile[process.program]},
                        process_label(profile, ProcessId{id})};
      });
  for (uint32_t id = 0; id < threads.size(); ++id) {
    threads[id] &= processes[index_of(profile[ThreadId{id}].process)];
  }
  return threads;
}

Chosen choose_tasks(const Profile& profile, const Filter& filter, Unmatched& unmatched) {
  Chosen is_task(profile.strings.size());
  const auto note_tasks = [&](const std::vector<Sample>& samples) {
    if (filter.tasks.empty()) return;
    for (const Sample& sample : samples) {
      is_task[index_of(sample.task)] = true;
      // An Erlang process answers to its pid too.
      if (profile[sample.label].starts_with('<')) is_task[index_of(sample.label)] = true;
    }
  };
  note_tasks(profile.samples);
  for (const Measure& measure : profile.measures) note_tasks(measure.samples);
  return choose_named(profile.strings.size(), filter.tasks, "--task", unmatched, [&](uint32_t id) {
    return is_task[id] ? Identity{0, {profile[StringId{id}]}, profile[StringId{id}]} : Identity{};
  });
}

// A stack of nothing but VM frames keeps them, since it would otherwise have no name at all.
void hide_vm_frames(Profile& profile) {
  if (std::ranges::none_of(profile.stacks, &Stack::vm_frame)) return;
  Table<StackId, Stack> stacks;
  TreeEdges<StackId> edges;
  std::vector<StackId> shown(profile.stacks.size());
  for (uint32_t id = 1; id < shown.size(); ++id) {
    Stack stack = profile[StackId{id}];
    stack.caller = shown[index_of(stack.caller)];
    const bool only_vm_above = stack.caller == StackId::none || stacks[stack.caller].vm_frame;
    if (stack.vm_frame && !only_vm_above) {
      shown[id] = stack.caller;
      continue;
    }
    if (!stack.vm_frame && only_vm_above) stack.caller = StackId::none;
    shown[id] = intern_stack(stack, edges, stacks);
  }
  profile.stacks = std::move(stacks);
  for (Sample& sample : profile.samples) sample.stack = shown[index_of(sample.stack)];
  for (Measure& measure : profile.measures) {
    for (Sample& sample : measure.samples) sample.stack = shown[index_of(sample.stack)];
  }
}

// After this, no sum of weights can overflow.
void check_weights(const Profile& profile) {
  __int128 sum = 0;
  for (const Sample& sample : profile.samples) {
    sum += sample.weight < 0 ? -__int128{sample.weight} : sample.weight;
  }
  if (sum > INT64_MAX / 2) fail("this profile's values add up to more than 2^62; the file is damaged");
}

void check_answerable(const Profile& profile, const Filter& filter) {
  const bool has_times = profile.samples.empty() || std::ranges::any_of(profile.samples, &Sample::time);
  if ((filter.from || filter.to) && !has_times) {
    fail("this profile does not say when its samples were taken; leave out --from and --to");
  }
  if (filter.state == ThreadState::waiting && !profile.header.wall) {
    fail("this profile holds no waiting time; record with --wall");
  }
}

}  // namespace

Selection select_samples(Profile unfiltered, const Filter& filter) {
  Selection selection{.profile = std::move(unfiltered), .own_patterns = filter.own};
  Profile& profile = selection.profile;
  check_weights(profile);
  const TimeRange range(filter.from, filter.to);
  check_answerable(profile, filter);
  if (!filter.vm_frames) hide_allocator_frames(profile);
  if (!filter.vm_frames) hide_vm_frames(profile);
  selection.sightings = Sightings(profile, profile.samples);
  if (!selection.sightings.empty())
    std::erase_if(profile.samples, [&](const Sample& sample) { return is_sighting(profile, sample); });
  if (!filter.own.empty()) {
    selection.own_functions =
        matching_functions(profile, filter.own, "--own", selection.unmatched_own, functions_named_or_in);
  }
  const bool only_locks = filter.locks || filter.holders;
  if (only_locks) mark_contention(selection, filter.holders);
  const Chosen stacks = choose_stacks(profile, filter, selection.unmatched);
  const Chosen threads = choose_threads(profile, filter, selection.unmatched);
  const Chosen tasks = choose_tasks(profile, filter, selection.unmatched);
  const auto is_chosen = [&](const Sample& sample) {
    return stacks[index_of(sample.stack)] && threads[index_of(sample.thread)] &&
           (tasks[index_of(sample.task)] || tasks[index_of(sample.label)]);
  };
  const auto outside_range = [&](const auto& event) { return !range.contains(event.time); };

  selection.from = filter.from;
  selection.to = filter.to;
  auto kept = profile.samples.begin();
  for (Sample sample : profile.samples) {
    const int64_t whole = sample.weight;
    selection.whole_total += whole;
    if (sample.state == ThreadState::running) selection.whole_running += whole;
    if (filter.of_sums && (sample.time & kSumOutsideRange) != 0) sample.weight = 0;
    if (!filter.of_sums && !range.is_whole()) sample = range.cut(profile.header, sample);
    const bool passes = is_chosen(sample) && (sample.weight != 0 || whole == 0) &&
                        (!only_locks || sample.label != StringId::none) &&
                        sample.state == filter.state.value_or(sample.state);
    if (passes) *kept++ = sample;
    if (passes && sample.weight == whole) continue;
    selection.filtered = true;
    selection.dropped.resize(profile.stacks.size());
    sample.weight = std::abs(passes ? whole - sample.weight : whole);
    selection.dropped[index_of(sample.stack)] += cost_of(sample);
  }
  profile.samples.erase(kept, profile.samples.end());
  for (Measure& measure : profile.measures) {
    std::erase_if(measure.samples, [&](const Sample& sample) {
      return !is_chosen(sample) || (filter.of_sums ? sample.time == kSumOutsideRange : outside_range(sample));
    });
  }
  // What a call cost cannot be split by a filter.
  if (selection.filtered)
    std::erase_if(profile.measures, [](const Measure& each) { return each.name == kCallsMeasure; });
  std::erase_if(profile.losses, outside_range);
  std::erase_if(profile.marks, [&](const Mark& mark) {
    return outside_range(mark) || (mark.thread != ThreadId::none && !threads[index_of(mark.thread)]);
  });
  return selection;
}

}  // namespace hotline
