#include "formats/jfr/events.h"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include "profile/outcome.h"
#include "profile/weight.h"

namespace hotline::jfr {
namespace {

struct EventKind {
  std::string_view type;
  Track track;
  std::string_view weight;  // A field. Without it a sample weighs 1.
  std::string_view label;
  WaitKind wait{};
};

// From src/hotspot/share/jfr/metadata/metadata.xml in JDK 25, and src/jfrMetadata.cpp in async-profiler 4.
constexpr EventKind kEventKinds[] = {
    {"jdk.ExecutionSample", Track::cpu},
    {"jdk.CPUTimeSample", Track::cpu_time, "samplingPeriod"},
    {"jdk.NativeMethodSample", Track::native},
    {"profiler.WallClockSample", Track::wall, "samples"},
    {"jdk.ObjectAllocationSample", Track::alloc, "weight", "objectClass"},
    {"jdk.ObjectAllocationInNewTLAB", Track::alloc_tlab, "tlabSize", "objectClass"},
    {"jdk.ObjectAllocationOutsideTLAB", Track::alloc_tlab, "allocationSize", "objectClass"},
    {"profiler.LiveObject", Track::live, "allocationSize", "objectClass"},
    {"profiler.Malloc", Track::malloc, "size"},
    {"jdk.JavaMonitorEnter", Track::lock, "duration", "monitorClass", WaitKind::lock},
    {"jdk.ThreadPark", Track::park, "duration", "parkedClass", WaitKind::other},
    {"jdk.JavaMonitorWait", Track::wait, "duration", "monitorClass", WaitKind::other},
};

uint32_t bit_of(const EventKind& kind) { return 1U << (&kind - kEventKinds); }

// The JDK writes "20 ms", and async-profiler nanoseconds. 0 for anything else.
Nanoseconds period_in(const std::string& text) {
  absl::Duration period;
  const bool has_unit = text.find(' ') != std::string::npos;
  const bool is_valid =
      absl::ParseDuration(has_unit ? absl::StrReplaceAll(text, {{" ", ""}}) : text + "ns", &period);
  return is_valid ? std::clamp<int64_t>(absl::ToInt64Nanoseconds(period), 0, 3600 * kSecond) : 0;
}

// A sample that came late says so in its period, and stands for several.
void count_in_periods(TrackSamples& track) {
  if (track.samples.empty()) return;
  const int64_t period = std::ranges::min(track.samples, {}, &Sample::weight).weight;
  for (Sample& sample : track.samples)
    sample.weight = sample.weight / period + (sample.weight % period > period / 2 ? 1 : 0);
  track.period = period;
}

}  // namespace

// Where one chunk's events of a kind have their fields.
struct EventReader::Layout {
  Layout(const EventKind& its_kind, const Type& its_type) : kind(its_kind), type(its_type) {}

  const EventKind& kind;
  const Type& type;
  size_t time = type.field("startTime");
  size_t thread = std::min(type.field("sampledThread"), type.field("eventThread"));
  size_t stack = type.field("stackTrace");
  size_t state = type.field("state");
  size_t weight = type.field(kind.weight);
  size_t size = type.field("allocationSize");
  size_t label = type.field(kind.label);
};

absl::flat_hash_map<uint64_t, EventReader::Layout> EventReader::layouts_in(const Chunk& chunk,
                                                                           uint32_t kinds) {
  absl::flat_hash_map<uint64_t, Layout> layouts;
  for (const EventKind& kind : kEventKinds) {
    const Type* type = (kinds & bit_of(kind)) != 0 ? chunk.types().find(kind.type) : nullptr;
    if (type != nullptr) layouts.try_emplace(type->id, kind, *type);
  }
  return layouts;
}

void EventReader::apply_setting(const std::string& event, const std::string& name, const std::string& value) {
  if (name == "event") {
    execution_is_wall_ = value == "wall";
    const bool is_clock = value.empty() || value == "cpu" || value == "cpu-clock" || value.ends_with("timer");
    track(Track::cpu).event = is_clock ? "" : value;
  }
  if (name == "wall") {
    wall_beside_cpu_ = true;
    track(Track::wall).period = period_in(value);
  }
  if (event == "jdk.NativeMethodSample" && name == "period") track(Track::native).period = period_in(value);
  if (event == "jdk.ExecutionSample" && (name == "period" || name == "interval")) {
    TrackSamples& sampled = track(execution_is_wall_ ? Track::wall : Track::cpu);
    if (sampled.event.empty() && period_in(value) != 0) sampled.period = period_in(value);
  }
}

// These may come after the samples that they concern.
void EventReader::read_settings(const Chunk& chunk) {
  const Type* setting = chunk.types().find("jdk.ActiveSetting");
  const Type* jvm = chunk.types().find("jdk.JVMInformation");
  const Type* loss = chunk.types().find("jdk.DataLoss");
  Profile& profile = tables_.builder.profile();
  Record event;
  chunk.for_each_event([&](uint64_t id, Cursor fields) {
    if (setting != nullptr && id == setting->id) {
      event.read(fields, *setting);
      const Type* subject = chunk.types().find(event.number("id"));
      apply_setting(subject != nullptr ? subject->name : "", chunk.text(event, "name"),
                    chunk.text(event, "value"));
    } else if (jvm != nullptr && id == jvm->id) {
      event.read(fields, *jvm);
      // The rest are the program's arguments, which may be secrets.
      const std::string command = chunk.text(event, "javaArguments");
      process_ = {static_cast<uint32_t>(event.number("pid")), tables_.builder.string("java"),
                  tables_.builder.string(command.substr(0, command.find(' ')))};
    } else if (loss != nullptr && id == loss->id && profile.outcome.uncounted.empty()) {
      note_incomplete(profile, "the JVM dropped events that it could not write in time");
    }
  });
}

bool EventReader::may_be_shown(Track which) {
  if (wanted_.empty())
    return std::all_of(tracks_.data(), &track(which),
                       [](const TrackSamples& earlier) { return earlier.samples.empty(); });
  // Without ObjectAllocationSample, the TLABs are "alloc".
  return track(which).name == wanted_ || track(which).event == wanted_ ||
         (which == Track::alloc_tlab && wanted_ == "alloc");
}

void EventReader::add_sample(const Chunk& chunk, const Layout& layout, const Record& event,
                             Constants& constants) {
  const StringId state_id = constants.state(event, layout.state);
  const std::string_view state = tables_.builder.profile()[state_id];
  const bool sleeps = state == "STATE_SLEEPING";
  Track which = layout.kind.track;
  if (which == Track::cpu &&
      (execution_is_wall_ || sleeps || (wall_beside_cpu_ && state == "STATE_RUNNABLE")))
    which = Track::wall;
  TrackSamples& into = track(which);
  if (!keeps_all_ && !into.samples.empty() && !may_be_shown(which)) return;

  auto weight = layout.kind.weight.empty() ? 1 : static_cast<int64_t>(event.number(layout.weight));
  if (weight == 0) weight = static_cast<int64_t>(event.number(layout.size));  // A JVM that has no TLABs.
  if (layout.kind.wait != WaitKind::unknown || which == Track::cpu_time)
    weight = chunk.header().length_of(weight);
  if (weight <= 0) return;
  add_weight(total_weight_, weight);
  kinds_in_chunk_ |= bit_of(layout.kind);
  into.samples.push_back(
      {.time = chunk.header().start - start_ + chunk.header().time_of(event.number(layout.time)),
       .weight = weight,
       .stack = constants.stack(event, layout.stack),
       .thread = constants.thread(event, layout.thread),
       .state = sleeps || layout.kind.wait != WaitKind::unknown ? ThreadState::waiting : ThreadState::running,
       .wait = layout.kind.wait,
       .label = constants.class_name(event, layout.label)});
}

void EventReader::look_ahead(const Chunk& chunk, Traces& traces) const {
  const auto layouts = layouts_in(chunk, kept_kinds_);
  if (layouts.empty()) return;
  Record event;
  try {
    chunk.for_each_event([&](uint64_t id, Cursor fields) {
      const auto layout = layouts.find(id);
      if (layout == layouts.end() || layout->second.stack == Type::kNoField) return;
      event.read(fields, layout->second.type);
      traces.of(event, layout->second.stack);
    });
  } catch (const Error&) {  // read() meets the damage again, if it matters.
  }
}

void EventReader::read(const Chunk& chunk, Traces& traces) {
  // Damage stops this pass and the next at the same event, and the samples before it count.
  std::exception_ptr damage;
  try {
    read_settings(chunk);
  } catch (const Error&) {
    damage = std::current_exception();
  }
  const auto layouts = layouts_in(chunk, UINT32_MAX);
  const Type* lost = chunk.types().find("jdk.CPUTimeSamplesLost");
  Constants constants(chunk, traces, tables_, process_);
  Record event;
  chunk.for_each_event([&](uint64_t id, Cursor fields) {
    if (const auto layout = layouts.find(id); layout != layouts.end()) {
      event.read(fields, layout->second.type);
      add_sample(chunk, layout->second, event, constants);
    } else if (lost != nullptr && id == lost->id) {
      event.read(fields, *lost);
      losses_.push_back({chunk.header().start - start_ + chunk.header().time_of(event.number("startTime")),
                         static_cast<uint32_t>(event.number("lostSamples")),
                         tables_.builder.string("the JVM's queue was full")});
    }
  });
  kept_kinds_ = std::exchange(kinds_in_chunk_, 0);
  if (damage) std::rethrow_exception(damage);
}

std::vector<TrackSamples> EventReader::take_tracks() {
  count_in_periods(track(Track::cpu_time));
  if (track(Track::alloc).samples.empty()) track(Track::alloc).samples.swap(track(Track::alloc_tlab).samples);
  std::vector<TrackSamples> taken;
  for (TrackSamples& each : tracks_) {
    if (!each.samples.empty()) taken.push_back(std::move(each));
  }
  return taken;
}

}  // namespace hotline::jfr
