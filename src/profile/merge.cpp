#include "profile/merge.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "base/error.h"
#include "profile/builder.h"
#include "profile/latest_levels.h"
#include "profile/measure.h"
#include "profile/outcome.h"
#include "profile/weight.h"

namespace hotline {
namespace {

// What each id of one part has become in the whole.
class Renumbering {
 public:
  template <typename Id>
  void add(Id id) {
    std::get<Table<Id, Id>>(tables_).add(id);
  }
  template <typename Id>
  Id operator()(Id id) const {
    return std::get<Table<Id, Id>>(tables_)[id];
  }
  template <typename... Ids>
  void apply(Ids&... ids) const {
    ((ids = (*this)(ids)), ...);
  }

 private:
  template <typename... Ids>
  using Tables = std::tuple<Table<Ids, Ids>...>;
  Tables<StringId, ModuleId, FunctionId, LocationId, StackId, ProcessId, ThreadId> tables_;
};

template <typename Id, typename Row>
std::span<const Row> real_rows(const Table<Id, Row>& table) {
  return {table.begin() + 1, table.end()};
}

void check_comparable(const Header& earlier, const Header& later) {
  if (earlier.unit != later.unit) {
    fail("its unit is {}, and that of the files before it {}; read them one at a time", later.unit,
         earlier.unit);
  }
  if (!is_same_event(earlier, later)) {
    fail("its event is {}, and that of the files before it {}; read them one at a time", later.event,
         earlier.event);
  }
  const bool keep_a_frequency = earlier.event_period_varies && later.event_period_varies;
  if (!keep_a_frequency && std::abs(period_ratio(earlier, later) - 1) > 0.02) {
    fail(
        "it was sampled at another rate than the files before it, so their samples do not add up; read them "
        "one at a time");
  }
}

}  // namespace

struct ProfileMerger::State {
  ProfileBuilder builder;
  Profile& whole = builder.profile();
  bool is_empty = true;
  bool knows_cpu_time = true;
  int64_t total_weight = 0;
  std::map<std::tuple<uint32_t, StringId, StringId>, ProcessId> processes;
  std::map<std::tuple<ProcessId, uint32_t, StringId>, ThreadId> threads;
  std::set<FunctionId> functions_with_body;
  LatestLevels levels;

  // Returns how much later than the whole the part starts.
  Nanoseconds align(const Header& header) {
    if (std::exchange(is_empty, false)) whole.header = header;
    check_comparable(whole.header, header);
    if (whole.header.event.empty()) whole.header.event = header.event;
    if (whole.header.period == 0) whole.header.period = header.period;
    if (whole.header.event_period == 0) whole.header.event_period = header.event_period;
    whole.header.wall |= header.wall;
    if (header.start == 0) return 0;
    if (whole.header.start == 0) whole.header.start = header.start;
    if (header.start >= whole.header.start) return header.start - whole.header.start;

    const Nanoseconds delay = std::exchange(whole.header.start, header.start) - header.start;
    const auto postpone = [&](auto& rows) {
      for (auto& row : rows) row.time += delay;
    };
    postpone(whole.samples);
    for (Measure& measure : whole.measures) postpone(measure.samples);
    postpone(whole.code_events);
    postpone(whole.marks);
    postpone(whole.losses);
    whole.duration += delay;
    return 0;
  }

  void add_code(const Profile& part, Renumbering& ids) {
    for (const std::string& text : real_rows(part.strings)) ids.add(builder.string(text));
    for (const Module& row : real_rows(part.modules))
      ids.add(builder.module(part[row.path], part[row.build_id]));
    for (Function row : real_rows(part.functions)) {
      ids.apply(row.name, row.file, row.module, row.origin);
      ids.add(builder.function(row));
    }
    for (Location row : real_rows(part.locations)) {
      ids.apply(row.module);
      for (Frame& frame : row.frames) ids.apply(frame.function, frame.file, frame.opcode, frame.handler);
      ids.add(builder.location(std::move(row)));
    }
    for (const Stack& row : real_rows(part.stacks)) {
      ids.add(builder.stack(ids(row.caller), ids(row.location), row.vm_frame));
    }
    for (Body row : part.bodies) {
      ids.apply(row.function);
      if (!functions_with_body.insert(row.function).second) continue;
      for (Instruction& each : row.instructions) ids.apply(each.opcode, each.operands, each.handler);
      whole.bodies.push_back(std::move(row));
    }
    for (const CallCount& row : part.call_counts) whole.call_counts.push_back({ids(row.function), row.calls});
  }

  void add_threads(const Profile& part, Renumbering& ids) {
    for (Process row : real_rows(part.processes)) {
      ids.apply(row.name, row.program, row.executable);
      ProcessId& id = processes[{row.pid, row.name, row.program}];
      if (id == ProcessId::none) id = whole.processes.add(row);
      ids.add(id);
    }
    for (Thread row : real_rows(part.threads)) {
      ids.apply(row.process, row.name);
      ThreadId& id = threads[{row.process, row.tid, row.name}];
      if (id == ThreadId::none) id = whole.threads.add(row);
      ids.add(id);
    }
  }

  void add_events(const Profile& part, const Renumbering& ids, Nanoseconds delay) {
    const auto append = [&](const auto& from, auto& to, auto... id_members) {
      for (auto row : from) {
        row.time += delay;
        ids.apply(row.*id_members...);
        to.push_back(row);
      }
    };
    const auto append_samples = [&](const std::vector<Sample>& from, std::vector<Sample>& to) {
      append(from, to, &Sample::stack, &Sample::thread, &Sample::task, &Sample::label);
    };
    std::vector<ProcessId> its_processes;
    for (uint32_t id = 1; id < part.processes.size(); ++id) its_processes.push_back(ids(ProcessId{id}));
    levels.begin_part(whole, part, its_processes);
    append_samples(part.samples, whole.samples);
    for (const Measure& each : part.measures) {
      append_samples(each.samples, measure_named(whole, each.name, each.unit).samples);
    }
    levels.end_part(whole);
    append(part.code_events, whole.code_events, &CodeEvent::process, &CodeEvent::module);
    append(part.marks, whole.marks, &Mark::thread, &Mark::text);
    append(part.losses, whole.losses, &Loss::reason);
  }
};

ProfileMerger::ProfileMerger() : state_(std::make_unique<State>()) {}
ProfileMerger::~ProfileMerger() = default;

void ProfileMerger::add(const Profile& part) {
  State& state = *state_;
  for (const Sample& sample : part.samples) add_weight(state.total_weight, sample.weight);
  for (const Measure& measure : part.measures) {
    for (const Sample& sample : measure.samples) add_weight(state.total_weight, sample.weight);
  }
  const Nanoseconds delay = state.align(part.header);
  Renumbering ids;
  state.add_code(part, ids);
  state.add_threads(part, ids);
  state.add_events(part, ids, delay);
  state.whole.duration = std::max(state.whole.duration, delay + part.duration);
  state.knows_cpu_time &= part.cpu_time != 0 || part.samples.empty();
  state.whole.cpu_time = state.knows_cpu_time ? state.whole.cpu_time + part.cpu_time : 0;
  merge_outcome(state.whole.outcome, part.outcome);
  for (const std::string& note : part.notes) state.builder.note(note);
}

Profile ProfileMerger::finish() { return std::move(state_->whole); }

}  // namespace hotline
