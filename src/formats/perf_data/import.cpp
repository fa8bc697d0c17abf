#include "formats/perf_data/import.h"

#include <future>

#include "base/file_time.h"
#include "capture/perf/records.h"
#include "formats/common/imported.h"
#include "formats/perf_data/recorded_kernel.h"
#include "formats/perf_data/time_order.h"
#include "pipeline/namer.h"
#include "pipeline/pipeline.h"
#include "runtimes/runtimes.h"

namespace hotline::perf_data {
namespace {

constexpr size_t kSamplesInBatch = 1024;
constexpr size_t kDefaultLongestCallChain = 127;
constexpr uint64_t kLargestTotalWeight = uint64_t{1} << 62;

bool counts_time(const perf_event_attr& attributes) {
  return attributes.type == PERF_TYPE_SOFTWARE &&
         (attributes.config == PERF_COUNT_SW_CPU_CLOCK || attributes.config == PERF_COUNT_SW_TASK_CLOCK);
}

class Importer {
 public:
  Importer(const MappedFile& file, const Description& description, size_t event, bool by_period)
      : description_(description),
        event_(event),
        by_period_(by_period),
        attributes_(description.events[event].attributes),
        stream_(description.records()),
        kernel_(build_id_of(std::string(RecordedKernel::kModule)), description.kernel_release),
        sample_counts_(description.events.size()) {
    origin_->owner = file.status().st_uid;
    origin_->written_at =
        S_ISREG(file.status().st_mode) ? to_nanoseconds(file.status().st_mtim) : clock_now(CLOCK_REALTIME);
    // perf's own clock keeps close to the monotonic one, and an earlier boot lies further back.
    origin_->wall_clock_offset =
        description.wall_clock_offset.value_or(clock_now(CLOCK_REALTIME) - clock_now());
    origin_->is_monotonic = attributes_.use_clockid != 0 && attributes_.clockid == CLOCK_MONOTONIC;
    if (!description.architecture.empty() && description.architecture != "x86_64" &&
        has(PERF_SAMPLE_STACK_USER)) {
      note(
          fmt::format("stacks of {} are not unwound; record with --call-graph fp", description.architecture));
      attributes_.sample_type &= ~uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
    }
    for (size_t i = 0; i < description.events.size(); ++i) {
      parsers_.emplace_back(i == event ? attributes_ : description.events[i].attributes);
    }
  }

  Imported run() {
    keeping_damage([&] {
      while (auto record = stream_.next()) take(std::move(*record));
    });
    keeping_damage([&] { order_.finish(); });
    if (damage_.empty()) damage_ = description_.damage;
    if (!description_.wall_clock_offset) {  // The file is no older than its last record.
      origin_->wall_clock_offset = std::min(origin_->written_at - std::min(origin_->written_at, last_time_),
                                            origin_->wall_clock_offset);
    }
    pipeline_.settle();
    wait_for_names();
    namer_.apply(pipeline_.take_batch());
    add_closing_notes();
    namer_.apply(pipeline_.take_batch());
    return {{finished_profile(), damage_}, sample_counts_, !by_period_ && has_uneven_periods()};
  }

 private:
  bool has(uint64_t fields) const { return (attributes_.sample_type & fields) != 0; }
  void note(std::string text) { pipeline_.on_event(0, NoteEvent{std::move(text)}); }

  std::string build_id_of(const std::string& path) const {
    const auto found = description_.build_ids.find(path);
    return found == description_.build_ids.end() ? "" : found->second;
  }

  template <typename Action>
  void keeping_damage(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      if (damage_.empty()) damage_ = damage_at(delivering_offset_.value_or(stream_.offset()), error.what());
    }
  }

  void take(Record record) {
    if (record.header.type == kFinishedRoundRecord) order_.end_round();
    if (record.header.type >= kFirstToolRecord) return;
    const auto event = description_.event_of(record);
    if (!event) {
      ++samples_of_no_event_;
      return;
    }
    if (record.header.type == PERF_RECORD_SAMPLE) {
      ++sample_counts_[*event];
      if (*event != event_) return;
    }
    order_.add({parsers_[*event].time_of(record.bytes), *event, std::move(record)});
  }

  void deliver(const TimedRecord& timed) {
    delivering_offset_ = timed.record.offset;
    if (!timed.record.storage) stream_.note_read(timed.record.bytes.size());
    last_time_ = std::max(last_time_, timed.time);
    if (timed.record.header.type == PERF_RECORD_SAMPLE) {
      add_sample(parsers_[event_].parse_sample(timed.record.bytes));
    } else if (auto event = parsers_[timed.event].parse_event(timed.record.bytes);
               event && adapt(*event, timed)) {
      pipeline_.on_event(timed.time, *event);
    }
    delivering_offset_.reset();
  }

  // False if the event is not for the walker.
  bool adapt(Event& event, const TimedRecord& timed) {
    const perf_event_header& header = timed.record.header;
    if (auto* map = std::get_if<MapEvent>(&event)) {
      const uint16_t mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
      if (mode == PERF_RECORD_MISC_KERNEL) {
        wait_for_names();
        kernel_.add(*map);
      }
      if (map->build_id.empty()) map->build_id = build_id_of(map->path);
      return mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    }
    if (auto* fork = std::get_if<ForkEvent>(&event)) {
      // A process that ran before perf did has its own mappings, not its parent's.
      if (timed.time == 0 && has(PERF_SAMPLE_TIME)) fork->parent_pid = fork->pid;
      if (fork->parent_pid != fork->pid) count_inherited_mappings(fork->parent_pid);
    }
    // At its end perf repeats each event's total of losses.
    const bool is_total = timed.time == 0 && (attributes_.read_format & PERF_FORMAT_LOST) != 0;
    return header.type != PERF_RECORD_LOST_SAMPLES || (timed.event == event_ && !is_total);
  }

  // A few bytes of a fork copy all of a process's mappings.
  void count_inherited_mappings(uint32_t parent) {
    constexpr uint64_t kFreeCopies = 4'000'000;
    inherited_mappings_ += pipeline_.processes().get(parent).target().mappings.all().size();
    if (inherited_mappings_ > kFreeCopies + 64 * samples_) fail("its processes fork more than is credible");
  }

  void add_sample(PerfRecordParser::Sample sample) {
    Snapshot& snapshot = sample.snapshot;
    if (by_period_) {
      if (sample.period > kLargestTotalWeight - total_weight_)
        fail("a sample claims a period of {}", sample.period);
      total_weight_ += sample.period;
      snapshot.weight = static_cast<int64_t>(sample.period);
    }
    const auto period = static_cast<double>(sample.period);
    period_sum_ += period;
    period_square_sum_ += period * period;
    const size_t limit =
        attributes_.sample_max_stack != 0 ? attributes_.sample_max_stack : kDefaultLongestCallChain;
    snapshot.callers_missing =
        !has(PERF_SAMPLE_CALLCHAIN) || snapshot.kernel_frames.size() + snapshot.user_frames.size() >= limit;
    pipeline_.on_snapshot(snapshot);
    first_sample_time_ = std::min(first_sample_time_, snapshot.time);
    if (++samples_ % kSamplesInBatch == 0) name_meanwhile();
  }

  // Loading debug information takes as long as unwinding does, so another thread does it.
  void name_meanwhile() {
    if (naming_.valid() && naming_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) return;
    wait_for_names();
    check_stack_count(namer_.profile());
    naming_ = std::async([this, batch = pipeline_.take_batch()] { namer_.apply(batch); });
  }

  void wait_for_names() {
    if (naming_.valid()) naming_.get();
  }

  // When perf samples at a frequency, it adjusts the period as it goes.
  bool has_uneven_periods() const {
    constexpr size_t kEnoughToTell = 100;
    const double mean = period_sum_ / static_cast<double>(std::max<size_t>(samples_, 1));
    return samples_ >= kEnoughToTell &&
           period_square_sum_ / static_cast<double>(samples_) > 1.25 * mean * mean;
  }

  void add_closing_notes() {
    if (description_.is_unfinished)
      note("perf did not finish this file, so it lacks build ids and perhaps its last samples");
    if (!has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) && samples_ > 0) {
      note("the file has no call stacks; record with 'perf record --call-graph dwarf' for them");
    }
    if (kernel_.lacked_symbols()) {
      note(
          "kernel functions have no names: the file is from another kernel, or this one hides its addresses");
    }
    if (samples_of_no_event_ > 0)
      pipeline_.on_event(0, LossEvent{samples_of_no_event_, "their event is not described"});
  }

  Profile finished_profile() {
    Profile profile = namer_.take_profile();
    const Nanoseconds start = std::min(first_sample_time_, last_time_);
    const auto rebase = [&](auto& rows) {
      for (auto& row : rows) row.time -= std::min(row.time, start);
    };
    rebase(profile.samples);
    rebase(profile.code_events);
    rebase(profile.losses);
    profile.duration = last_time_ - start;
    Header& header = profile.header;
    header.event = description_.events[event_].name;
    header.capture = "perf.data";
    if (description_.wall_clock_offset) header.start = *description_.wall_clock_offset + start;
    if (by_period_) {
      header.unit = counts_time(attributes_) ? "nanoseconds" : "events";
    } else if (counts_time(attributes_) && attributes_.sample_period != 0) {
      header.period = attributes_.freq != 0 ? kSecond / attributes_.sample_freq : attributes_.sample_period;
    } else if (attributes_.freq == 0) {
      header.event_period = static_cast<double>(attributes_.sample_period);
    } else if (has(PERF_SAMPLE_PERIOD) && samples_ > 0) {
      header.event_period = period_sum_ / static_cast<double>(samples_);
      header.event_period_varies = true;
    }
    return profile;
  }

  const Description& description_;
  size_t event_;
  bool by_period_;
  perf_event_attr attributes_;
  std::vector<PerfRecordParser> parsers_;
  RecordStream stream_;
  TimeOrder order_{[this](const TimedRecord& timed) { deliver(timed); }};
  RecordedKernel kernel_;
  std::shared_ptr<FileOrigin> origin_ = std::make_shared<FileOrigin>();
  Pipeline pipeline_{all_runtimes(), {.origin = origin_}};
  Namer namer_{[this](Address address) { return kernel_.function_at(address); },
               [this](Address address) { return kernel_.module_at(address); }};

  std::vector<uint64_t> sample_counts_;
  uint64_t samples_of_no_event_ = 0;
  size_t samples_ = 0;
  uint64_t inherited_mappings_ = 0;
  uint64_t total_weight_ = 0;
  double period_sum_ = 0;
  double period_square_sum_ = 0;
  Nanoseconds first_sample_time_ = UINT64_MAX;
  Nanoseconds last_time_ = 0;
  std::optional<uint64_t> delivering_offset_;
  std::string damage_;
  std::future<void> naming_;  // While it runs, namer_ and kernel_ are its own.
};

}  // namespace

Imported import_event(const MappedFile& file, const Description& description, size_t event, bool by_period) {
  return Importer(file, description, event, by_period).run();
}

}  // namespace hotline::perf_data
