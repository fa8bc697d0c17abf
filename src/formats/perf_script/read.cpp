#include "formats/perf_script/read.h"

#include <charconv>

#include "base/error.h"
#include "formats/common/imported.h"
#include "formats/common/lines.h"
#include "formats/common/perf_events.h"
#include "formats/perf_script/frames.h"
#include "profile/outcome.h"
#include "profile/weight.h"

namespace hotline {
namespace perf_script {
namespace {

constexpr size_t kMostEvents = 4096;
constexpr size_t kLinesThatDecide = 2000;

// A heading with an event, or any with a frame after it.
bool is_perf_script(Bytes bytes) {
  std::string storage;
  bool found = false;
  bool after_heading = false;
  for_each_line(text_that_decides(bytes, storage), [&](std::string_view line, size_t number) {
    if (found || number > kLinesThatDecide || line.starts_with('#')) return;
    const std::optional<Heading> timed = parse_timed_heading(line);
    const std::optional<Heading> heading = timed ? timed : parse_untimed_heading(line);
    const std::optional<FrameLine> frame =
        parse_frame(heading && !heading->rest.empty() ? heading->rest : line);
    // Folded stacks end in a number, and no frame does.
    const bool is_frame = frame && (frame->names_module ||
                                    ((timed || !heading) && !frame->symbol.empty() && frame->address > 0xff));
    found = (timed && !timed->event.empty() && timed->tid + timed->period.value_or(0) != 0) ||
            (is_frame && (after_heading || (heading && !heading->rest.empty())));
    after_heading = heading.has_value() && line.find(';') == line.npos;
  });
  return found;
}

class ScriptReader {
 public:
  ReadResult read(std::string_view text, const PerfEventRequest& request) {
    std::string damage;
    try {
      for_each_raw_line(text, [&](std::string_view line, size_t number) {
        line_ = line;
        line_number_ = number;
        add_line(trimmed(line));
      });
      if (frames_.ends_in_part_of_a_frame()) fail("the text stops in the middle of a frame");
      end_sample();
    } catch (const Error& error) {
      damage = damage_at(line_.data() - text.data(), fmt::format("line {}: {}", line_number_, error.what()));
    }
    if (events_.empty()) fail("{}", damage.empty() ? "it has no samples" : damage);
    keep_event(request);
    if (skipped_ > 0) {
      note_incomplete(
          profile_,
          fmt::format("lines that are no part of a sample were skipped: {} of them, from line {} on",
                      skipped_, first_skipped_));
    }
    return {std::move(profile_), damage};
  }

 private:
  void add_line(std::string_view line) {
    if (line.empty()) {
      // Some editors put a blank line after every line.
      after_blank_ = true;
      return;
    }
    const bool after_blank = std::exchange(after_blank_, false);
    if (heading_ && frames_.add_known_frame(line)) return;
    if (const std::optional<Heading> timed = parse_timed_heading(line)) return begin_sample(*timed);
    if (line.starts_with('#') || line.starts_with("```")) return;
    if (const bool may_begin = !heading_ || (!heading_->time && (after_blank || !heading_->rest.empty()));
        may_begin) {
      if (const std::optional<Heading> untimed = parse_untimed_heading(line);
          untimed && is_credible(*untimed))
        return begin_sample(*untimed);
    }
    // What comes before the first sample is a title, or the command that printed the rest.
    if (!heading_ || frames_.add_frame(line) || add_source(line) || line.starts_with('$')) return;
    if (skipped_++ == 0) first_skipped_ = line_number_;
  }

  // "Profile of build 1234" is a heading only if a frame follows, and "Warning: ..." never.
  static bool is_credible(const Heading& heading) {
    return heading.rest.empty() || parse_frame(heading.rest);
  }

  bool add_source(std::string_view line) {
    if (frames_.empty() && parse_source(line)) add_sampled_frame();
    return frames_.add_source(line);
  }

  void add_sampled_frame() {
    has_callers_ = false;
    frames_.add_frame(heading_->rest);
  }

  void begin_sample(const Heading& heading) {
    end_sample();
    heading_ = heading;
    has_callers_ = true;
  }

  void end_sample() {
    if (!heading_) return;
    if (heading_->event.starts_with("PERF_RECORD_")) return add_side_record();
    if (frames_.empty()) add_sampled_frame();
    if (frames_.empty() && !heading_->time && heading_->event.empty()) return;
    const Sample sample{
        .time = heading_->time.value_or(0),
        .weight = static_cast<int64_t>(std::min<uint64_t>(heading_->period.value_or(1), INT64_MAX)),
        .stack = frames_.take_stack(has_callers_),
        .thread = thread_of(*heading_)};
    add_weight(total_weight_, sample.weight);
    const auto [event, is_new] = event_numbers_.try_emplace(heading_->event, events_.size());
    if (is_new) {
      if (events_.size() == kMostEvents) fail("it has more than the limit of {} events", kMostEvents);
      events_.emplace_back(heading_->event);
    }
    has_periods_ |= heading_->period.has_value();
    sample_events_.push_back(event->second);
    profile_.samples.push_back(sample);
  }

  // --show-lost-events prints "PERF_RECORD_LOST lost 12".
  void add_side_record() {
    frames_.clear();
    const std::string_view count = heading_->rest.substr(heading_->rest.rfind(' ') + 1);
    uint32_t lost = 0;
    std::from_chars(count.begin(), count.end(), lost);
    if (heading_->event == "PERF_RECORD_LOST")
      profile_.losses.push_back(
          {heading_->time.value_or(0), lost, builder_.string("the ring buffer was full")});
  }

  ThreadId thread_of(const Heading& heading) {
    const StringId name = builder_.string(heading.thread);
    const ThreadId id = threads_.thread({heading.pid}, {.tid = heading.tid, .name = name});
    if (heading.pid != 0) {
      Process& process = profile_.processes[profile_[id].process];
      if (heading.pid == heading.tid || process.name == StringId::none) process.name = name;
    }
    return id;
  }

  void keep_event(const PerfEventRequest& request) {
    const PerfEventChoice choice =
        request.name.empty() ? perf_event_on_all_cores(events_, 0) : choose_perf_event(events_, request.name);
    std::vector<uint64_t> counts(events_.size());
    std::vector<Sample>& samples = profile_.samples;
    size_t kept = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      ++counts[sample_events_[i]];
      if (choice.events[sample_events_[i]]) samples[kept++] = samples[i];
    }
    samples.resize(kept);
    profile_.header.event = choice.name;
    profile_.header.capture = "perf script";
    weigh(request.weight);
    const auto [first, last] = std::ranges::minmax(samples, {}, &Sample::time);
    for (Sample& sample : samples) sample.time -= first.time;
    for (Loss& loss : profile_.losses) loss.time -= std::min(loss.time, first.time);
    profile_.duration = last.time - first.time;
    note_other_perf_events(events_, counts, choice, profile_);
  }

  // As for perf.data, samples are counted where all stand for the same.
  void weigh(PerfEventRequest::Weight asked) {
    using enum PerfEventRequest::Weight;
    if (!has_periods_) return;
    Header& header = profile_.header;
    const bool is_clock = header.event.starts_with("cpu-clock") || header.event.starts_with("task-clock");
    const auto [least, most] = std::ranges::minmax(profile_.samples, {}, &Sample::weight);
    const bool is_even = least.weight == most.weight;
    if (asked == period || (asked == usual && !is_even)) {
      header.unit = is_clock ? "nanoseconds" : "events";
      return;
    }
    if (is_even && is_clock) header.period = least.weight;
    if (is_even && !is_clock) header.event_period = static_cast<double>(least.weight);
    for (Sample& sample : profile_.samples) sample.weight = 1;
  }

  ProfileBuilder builder_;
  Profile& profile_ = builder_.profile();
  Frames frames_{builder_};
  ImportedThreads threads_{profile_};
  std::optional<Heading> heading_;
  bool has_callers_ = true;
  bool after_blank_ = false;
  bool has_periods_ = false;
  std::vector<std::string> events_;
  absl::flat_hash_map<std::string_view, uint16_t> event_numbers_;
  std::vector<uint16_t> sample_events_;
  int64_t total_weight_ = 0;
  std::string_view line_;
  size_t line_number_ = 0;
  size_t skipped_ = 0;
  size_t first_skipped_ = 0;
};

ReadResult read_script(const Input& input, const OpenOptions& options) {
  std::string storage;
  return ScriptReader().read(decoded_text(input.bytes(), storage), PerfEventRequest(options.event));
}

}  // namespace
}  // namespace perf_script

const Format kPerfScriptFormat{"the text of 'perf script'", perf_script::is_perf_script,
                               perf_script::read_script};

}  // namespace hotline
