#include "formats/perf_data/import.h"

#include <future>

#include "base/file_time.h"
#include "capture/perf/records.h"
#include "formats/common/imported.h"
#include "formats/perf_data/deferred_chains.h"
#include "formats/perf_data/recorded_kernel.h"
#include "formats/perf_data/time_order.h"
#include "pipeline/namer.h"
#include "pipeline/pipeline.h"
#include "profile/outcome.h"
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

bool periods_vary(const Description& description, const PerfEventChoice& choice) {
  const perf_event_attr& first = first_of(description, choice).attributes;
  for (size_t i = 0; i < choice.events.size(); ++i) {
    if (choice.events[i] && description.events[i].attributes.sample_period != first.sample_period)
      return true;
  }
  // A tracepoint may count any amount at a hit.
  return !counts_time(first) && (first.sample_type & PERF_SAMPLE_PERIOD) != 0 &&
         (first.freq != 0 || first.type == PERF_TYPE_TRACEPOINT);
}

class Importer {
 public:
  Importer(const MappedFile& file, const Description& description, const PerfEventChoice& choice,
           bool by_period)
      : description_(description),
        choice_(choice),
        by_period_(by_period),
        attributes_(first_of(description, choice).attributes),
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
    const bool can_unwind = description.architecture.empty() || description.architecture == "x86_64";
    const uint64_t unused = can_unwind ? 0 : PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if (!can_unwind && has(PERF_SAMPLE_STACK_USER)) {
      note(
          fmt::format("stacks of {} are not unwound; record with --call-graph fp", description.architecture));
    }
    attributes_.sample_type &= ~unused;
    for (EventType event : description.events) {
      event.attributes.sample_type &= ~unused;
      parsers_.emplace_back(event.attributes);
    }
  }

  Imported run() {
    keeping_damage([&] {
      while (auto record = stream_.next()) take(std::move(*record));
    });
    keeping_damage([&] { order_.finish(); });
    keeping_damage([&] { deferred_.finish(); });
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
    return {{finished_profile(), damage_}, sample_counts_};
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
      if (!choice_.events[*event]) return;
    }
    order_.add({parsers_[*event].time_of(record.bytes), *event, std::move(record)});
  }

  void deliver(const TimedRecord& timed) {
    delivering_offset_ = timed.record.offset;
    if (!timed.record.storage) stream_.note_read(timed.record.bytes.size());
    last_time_ = std::max(last_time_, timed.time);
    PerfRecordParser& parser = parsers_[timed.event];
    if (timed.record.header.type == PERF_RECORD_SAMPLE) {
      const PerfRecordParser::Sample sample = parser.parse_sample(timed.record.bytes);
      sample.deferred_cookie ? deferred_.add_sample(sample.snapshot.tid, *sample.deferred_cookie, timed)
                             : add_sample(sample);
    } else if (timed.record.header.type == kDeferredChainRecord) {
      deferred_.add_chain(parser.origin_of(timed.record.bytes).tid, timed.record);
    } else if (auto event = parser.parse_event(timed.record.bytes); event && adapt(*event, timed)) {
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
    if (const auto* exit = std::get_if<ExitEvent>(&event)) deferred_.end_thread(exit->tid);
    if (const auto* name = std::get_if<NameEvent>(&event); name != nullptr && name->exec)
      deferred_.end_thread(name->tid);
    was_throttled_ |= header.type == PERF_RECORD_THROTTLE && choice_.events[timed.event];
    // At its end perf repeats each event's total of losses.
    const bool is_total = timed.time == 0 && (attributes_.read_format & PERF_FORMAT_LOST) != 0;
    return header.type != PERF_RECORD_LOST_SAMPLES || (choice_.events[timed.event] && !is_total);
  }

  // A few bytes of a fork copy all of a process's mappings.
  void count_inherited_mappings(uint32_t parent) {
    constexpr uint64_t kFreeCopies = 4'000'000;
    inherited_mappings_ += pipeline_.processes().get(parent).target().mappings.all().size();
    if (inherited_mappings_ > kFreeCopies + 64 * samples_) fail("its processes fork more than is credible");
  }

  void add_deferred_sample(const TimedRecord& timed, std::span<const Address> user_frames) {
    PerfRecordParser::Sample sample = parsers_[timed.event].parse_sample(timed.record.bytes);
    if (!user_frames.empty()) sample.snapshot.user_frames = user_frames;
    sample.snapshot.callers_missing = user_frames.empty();
    add_sample(sample);
  }

  bool has_lbr_stacks() const {
    return has(PERF_SAMPLE_BRANCH_STACK) &&
           (attributes_.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
  }

  // The chain beside them followed frame pointers, which such a program lacks. The CPU keeps only the latest
  // few calls, and does not say whether there were more.
  void use_lbr_stack(Bytes branches, Snapshot& snapshot) {
    lbr_frames_.clear();
    if (!snapshot.user_frames.empty()) lbr_frames_.push_back(snapshot.user_frames.front());
    for (ByteReader calls(branches); !calls.at_end();) {
      const auto call = calls.read<perf_branch_entry>();
      if (lbr_frames_.empty()) lbr_frames_.push_back(call.to);
      lbr_frames_.push_back(call.from + 1);  // Inside the call, as the byte before a return address is.
    }
    snapshot.user_frames = lbr_frames_;
    snapshot.callers_missing |= !lbr_frames_.empty();
  }

  void add_sample(PerfRecordParser::Sample sample) {
    Snapshot& snapshot = sample.snapshot;
    if (by_period_) {
      if (sample.period > kLargestTotalWeight - total_weight_)
        fail("a sample claims a period of {}", sample.period);
      total_weight_ += sample.period;
      snapshot.weight = static_cast<int64_t>(sample.period);
    }
    period_sum_ += static_cast<double>(sample.period);
    if (has_lbr_stacks()) use_lbr_stack(sample.branches, snapshot);
    const size_t limit =
        attributes_.sample_max_stack != 0 ? attributes_.sample_max_stack : kDefaultLongestCallChain;
    const bool lacks_user_chain = attributes_.exclude_callchain_user != 0 && !has(PERF_SAMPLE_STACK_USER);
    snapshot.callers_missing |= !has(PERF_SAMPLE_CALLCHAIN) || lacks_user_chain ||
                                snapshot.kernel_frames.size() + snapshot.user_frames.size() >= limit;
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

  void add_closing_notes() {
    if (has_lbr_stacks())
      note("these stacks are the CPU's record of its latest calls (LBR), at most 32 deep");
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
    if (description_.is_unfinished)
      note_incomplete(profile,
                      "perf did not finish this file, so it lacks build ids and perhaps its last samples");
    if (was_throttled_) profile.outcome.uncounted.push_back({.value = "the kernel throttled sampling"});
    Header& header = profile.header;
    header.event = choice_.name;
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
  const PerfEventChoice& choice_;
  bool by_period_;
  perf_event_attr attributes_;
  std::vector<PerfRecordParser> parsers_;
  RecordStream stream_;
  TimeOrder order_{[this](const TimedRecord& timed) { deliver(timed); }};
  DeferredChains deferred_{[this](const TimedRecord& timed, std::span<const Address> frames) {
    add_deferred_sample(timed, frames);
  }};
  std::vector<Address> lbr_frames_;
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
  bool was_throttled_ = false;
  Nanoseconds first_sample_time_ = UINT64_MAX;
  Nanoseconds last_time_ = 0;
  std::optional<uint64_t> delivering_offset_;
  std::string damage_;
  std::future<void> naming_;  // While it runs, namer_ and kernel_ are its own.
};

}  // namespace

const EventType& first_of(const Description& description, const PerfEventChoice& choice) {
  return description
      .events[std::find(choice.events.begin(), choice.events.end(), true) - choice.events.begin()];
}

Imported import_event(const MappedFile& file, const Description& description, const PerfEventChoice& choice,
                      PerfEventRequest::Weight weight) {
  using enum PerfEventRequest::Weight;
  const bool by_period = weight == usual ? periods_vary(description, choice) : weight == period;
  return Importer(file, description, choice, by_period).run();
}

}  // namespace hotline::perf_data
