#include "profile/merge.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "profile/measure.h"
#include "profile/memory.h"
#include "profile/merge/latest_levels.h"
#include "profile/merge/table_joiner.h"
#include "profile/outcome.h"
#include "profile/weight.h"

namespace hotline {
namespace {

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
  Profile whole;
  TableJoiner tables{whole};
  std::optional<SampleSums> sums;
  // What times count from until finish(). Those of a part that started earlier wrap around.
  Nanoseconds origin = 0;
  bool is_empty = true;
  bool knows_cpu_time = true;
  int64_t total_weight = 0;
  std::vector<bool> has_body;
  LatestLevels levels;

  // Returns how much later than the origin the part starts.
  Nanoseconds align(const Profile& part) {
    const Header& header = part.header;
    if (std::exchange(is_empty, false)) whole.header = header;
    check_comparable(whole.header, header);
    if (whole.header.event.empty()) whole.header.event = header.event;
    if (whole.header.period == 0) whole.header.period = header.period;
    if (whole.header.event_period == 0) whole.header.event_period = header.event_period;
    whole.header.wall |= header.wall;
    if (whole.header.start == 0) whole.header.start = header.start;
    if (origin == 0) origin = header.start;
    const Nanoseconds start = header.start == 0 ? whole.header.start : header.start;
    if (start < whole.header.start) whole.duration += std::exchange(whole.header.start, start) - start;
    whole.duration = std::max(whole.duration, start - whole.header.start + part.duration);
    return start == 0 ? 0 : start - origin;
  }

  void add_code(Profile& part, const Renumbering& ids) {
    has_body.resize(whole.functions.size());
    for (Body& row : part.bodies) {
      ids.apply(row.function);
      if (has_body[index_of(row.function)]) continue;
      has_body[index_of(row.function)] = true;
      for (Instruction& each : row.instructions) ids.apply(each.opcode, each.operands, each.handler);
      whole.bodies.push_back(std::move(row));
    }
    for (const CallCount& row : part.call_counts) whole.call_counts.push_back({ids(row.function), row.calls});
  }

  void keep(std::vector<Sample> samples, Measure* measure) {
    std::vector<Sample>& to = measure == nullptr ? whole.samples : measure->samples;
    if (sums) return sums->add(whole, std::move(samples), to, measure);
    to.insert(to.end(), samples.begin(), samples.end());
  }

  void keep_levels() {
    keep(levels.take(whole.header.event), nullptr);
    for (Measure& measure : whole.measures) keep(levels.take(measure.name), &measure);
    if (levels.dropped_any())
      whole.notes.emplace_back(
          "memory that is held does not add up over time, so only each process's latest file counts for it");
  }

  void add_events(Profile& part, const Renumbering& ids, Nanoseconds delay) {
    const auto renumber = [&](auto& rows, auto... id_members) {
      for (auto& row : rows) {
        row.time += delay;
        ids.apply(row.*id_members...);
      }
    };
    const auto append = [&](auto& from, auto& to, auto... id_members) {
      renumber(from, id_members...);
      to.insert(to.end(), from.begin(), from.end());
    };
    const auto add_samples = [&](std::vector<Sample>& from, Measure* measure) {
      renumber(from, &Sample::stack, &Sample::thread, &Sample::task, &Sample::label, &Sample::owner);
      for (const Sample& sample : from) add_weight(total_weight, sample.weight);
      const std::string& name = measure == nullptr ? whole.header.event : measure->name;
      is_level(name) ? levels.add(whole, name, from) : keep(std::move(from), measure);
    };
    std::vector<ProcessId> processes;
    for (uint32_t id = 1; id < part.processes.size(); ++id) processes.push_back(ids(ProcessId{id}));
    levels.begin_part(whole, part, processes);
    add_samples(part.samples, nullptr);
    for (Measure& each : part.measures)
      add_samples(each.samples, &measure_named(whole, each.name, each.unit));
    append(part.code_events, whole.code_events, &CodeEvent::process, &CodeEvent::module);
    append(part.marks, whole.marks, &Mark::thread, &Mark::text);
    append(part.losses, whole.losses, &Loss::reason);
  }

  void count_times_from_start() {
    const auto postpone = [&](auto& rows) {
      for (auto& row : rows) row.time += origin - whole.header.start;
    };
    postpone(whole.code_events);
    postpone(whole.marks);
    postpone(whole.losses);
    if (sums) return;
    postpone(whole.samples);
    for (Measure& measure : whole.measures) postpone(measure.samples);
  }
};

ProfileMerger::ProfileMerger() : state_(std::make_unique<State>()) {}

ProfileMerger::ProfileMerger(const Summing& summing, Nanoseconds start) : ProfileMerger() {
  state_->sums.emplace(summing);
  state_->origin = start;
}

ProfileMerger::~ProfileMerger() = default;

void ProfileMerger::add(Part&& ready) {
  Profile& part = ready.profile;
  State& state = *state_;
  Profile& whole = state.whole;
  const Nanoseconds delay = state.align(part);
  state.knows_cpu_time &= part.cpu_time != 0 || part.samples.empty();
  whole.cpu_time = state.knows_cpu_time ? whole.cpu_time + part.cpu_time : 0;
  const Renumbering ids = state.tables.join(ready);
  state.add_code(part, ids);
  state.add_events(part, ids, delay);
  merge_outcome(whole.outcome, part.outcome);
  for (std::string& note : part.notes) {
    if (std::ranges::count(whole.notes, note) == 0) whole.notes.push_back(std::move(note));
  }
}

bool ProfileMerger::knew_start() const { return state_->origin == state_->whole.header.start; }

Profile ProfileMerger::finish() {
  state_->keep_levels();
  if (!knew_start()) state_->count_times_from_start();
  if (state_->sums && !state_->sums->saw_times()) {
    for (Sample& sum : state_->whole.samples) sum.time &= ~(kSumInsideRange | kSumOutsideRange);
  }
  return std::move(state_->whole);
}

}  // namespace hotline
