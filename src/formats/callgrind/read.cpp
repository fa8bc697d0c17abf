#include "formats/callgrind/read.h"

#include <fmt/format.h>

#include "base/error.h"
#include "formats/callgrind/cycles.h"
#include "formats/callgrind/parse.h"
#include "formats/common/imported.h"
#include "formats/common/lines.h"
#include "profile/call_costs.h"

namespace hotline {
namespace callgrind {
namespace {

constexpr size_t kMostOtherEvents = 15;

bool is_callgrind(Bytes bytes) {
  std::string storage;
  bool has_events = false;
  bool has_function = false;
  const std::string_view text = text_that_decides(bytes, storage);
  for_each_line(text, [&](std::string_view line, size_t /*number*/) {
    has_function |= has_events && line.starts_with("fn=");
    has_events |= line.starts_with("events:");
  });
  return has_function || text.starts_with("# callgrind format");
}

// A file knows what each line cost, and what each call from it did. It knows no path longer than one call, so
// each sample has one frame, and the calls are a measure of their own.
class ProfileMaker {
 public:
  explicit ProfileMaker(Summary summary) : summary_(std::move(summary)) {}

  ReadResult make(const std::string& wanted) {
    const std::vector<std::string>& events = summary_.events;
    if (summary_.entries.empty()) fail("{}", summary_.damage.empty() ? "it has no costs" : summary_.damage);
    const bool wants_calls = wanted == kCallsMeasure;
    const size_t event =
        wanted.empty() || wants_calls ? 0 : std::ranges::find(events, wanted) - events.begin();
    if (event == events.size()) fail("it has no event '{}', only {}", wanted, fmt::join(events, ", "));
    profile_.header = {.unit = events[event], .capture = "callgrind"};
    thread_ = ImportedThreads(profile_).thread(
        {summary_.pid, builder_.string(file_name_in(summary_.program))}, {.tid = summary_.pid});
    add_functions();

    profile_.samples = wants_calls ? calls_of(event) : costs_of(event);
    builder_.note(wants_calls
                      ? "each of these is a call with all that it cost, so they overlap"
                      : "the file holds calls, and no stacks: filters and trees see each function alone");
    if (!wants_calls)
      profile_.measures.push_back({std::string(kCallsMeasure), events[event], calls_of(event)});
    for (size_t other = 1; wanted.empty() && other < std::min(events.size(), kMostOtherEvents); ++other)
      profile_.measures.push_back({events[other], events[other], costs_of(other)});
    if (wanted.empty() && events.size() > 1)
      builder_.note(fmt::format("--event also takes {}", fmt::join(events.begin() + 1, events.end(), ", ")));
    return {std::move(profile_), summary_.damage};
  }

 private:
  using RoutineId = Summary::RoutineId;

  bool is_by(std::string_view creator) const { return summary_.creator.starts_with(creator); }

  StringId known(std::string_view name) {
    return name == "???" || name == "php:internal" ? StringId::none : builder_.string(name);
  }

  void add_functions() {
    // Xdebug has all of a function's own cost at its first line.
    std::vector<uint32_t> start_lines(summary_.routines.size());
    for (Summary::Entry& entry : summary_.entries) {
      if (is_php_ && entry.callee == RoutineId::none)
        start_lines[index_of(entry.routine)] = std::exchange(entry.line, 0);
    }
    for (uint32_t id = 1; id < start_lines.size(); ++id) {
      const Summary::Routine& routine = summary_.routines[RoutineId{id}];
      const StringId file = known(routine.file);
      const std::string module = profile_[is_php_ ? file : known(routine.object)];
      functions_.push_back(builder_.function(
          Function{builder_.string(routine.name), file, file == StringId::none ? 0 : start_lines[id],
                   builder_.module(module), is_php_ ? RuntimeKind::php : RuntimeKind::native}));
      // Our own exports are made of samples, which count no calls.
      if (routine.calls != 0 && !is_by("hotline"))
        profile_.call_counts.push_back({functions_.back(), routine.calls});
    }
  }

  StackId stack_at(StackId caller, RoutineId routine, std::string_view file, uint32_t line) {
    const FunctionId function = functions_[index_of(routine)];
    const bool is_builtin = is_php_ && profile_[function].file == StringId::none;
    const Frame frame{function, known(file), is_builtin ? 0 : line,
                      is_builtin ? FrameKind::builtin : FrameKind::native};
    return builder_.stack(
        caller, builder_.location(Location{.module = profile_[function].module, .frames = {frame}}));
  }

  std::vector<Sample> costs_of(size_t event) {
    std::vector<Sample> samples;
    for (const Summary::Entry& entry : summary_.entries) {
      if (entry.callee != RoutineId::none || entry.costs[event] == 0) continue;
      samples.push_back({.weight = entry.costs[event],
                         .stack = stack_at({}, entry.routine, entry.file, entry.line),
                         .thread = thread_});
    }
    return samples;
  }

  // Valgrind calls the inner runs of a function f'2, so only those can be inside themselves.
  bool may_run_inside_itself(RoutineId routine) const {
    const std::string_view name = summary_.routines[routine].name;
    const size_t mark = name.find_last_not_of("0123456789");
    return !is_by("callgrind") || (mark != name.npos && name[mark] == '\'');
  }

  // Calls around a cycle hold each other, and would count its cost many times over.
  std::vector<Sample> calls_of(size_t event) {
    std::vector<std::vector<uint32_t>> callees(summary_.routines.size());
    for (const Summary::Entry& entry : summary_.entries) {
      if (entry.callee != RoutineId::none) callees[index_of(entry.routine)].push_back(index_of(entry.callee));
    }
    const std::vector<uint32_t> cycles = find_cycles(callees);
    std::vector<Sample> calls;
    for (const Summary::Entry& entry : summary_.entries) {
      if (entry.callee == RoutineId::none || entry.callee == entry.routine || entry.costs[event] == 0)
        continue;
      if (cycles[index_of(entry.routine)] == cycles[index_of(entry.callee)] &&
          may_run_inside_itself(entry.routine)) {
        builder_.note(
            "where functions call each other in a cycle, their totals leave out the calls within it");
        continue;
      }
      const StackId site = stack_at({}, entry.routine, entry.file, entry.line);
      calls.push_back(
          {.weight = entry.costs[event], .stack = stack_at(site, entry.callee, "", 0), .thread = thread_});
    }
    return calls;
  }

  Summary summary_;
  bool is_php_ = is_by("xdebug");
  ProfileBuilder builder_;
  Profile& profile_ = builder_.profile();
  ThreadId thread_{};
  std::vector<FunctionId> functions_{FunctionId::none};  // By routine.
};

ReadResult read_callgrind(const Input& input, const OpenOptions& options) {
  std::string storage;
  return ProfileMaker(parse(decoded_text(input.bytes(), storage))).make(options.event);
}

}  // namespace
}  // namespace callgrind

const Format kCallgrindFormat{"Callgrind", callgrind::is_callgrind, callgrind::read_callgrind};

}  // namespace hotline
