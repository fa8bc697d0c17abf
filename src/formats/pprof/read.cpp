#include "formats/pprof/read.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "formats/common/imported.h"
#include "formats/pprof/locations.h"
#include "formats/pprof/schema.h"
#include "profile/labels.h"
#include "profile/measure.h"
#include "profile/weight.h"

namespace hotline {
namespace {

using namespace pprof;

constexpr size_t kMaxComments = 20;
constexpr size_t kMostOtherColumns = 8;
constexpr size_t kMaxTypeNameSize = 200;

class PprofReader {
 public:
  explicit PprofReader(std::string_view bytes) : message_(bytes) {}

  ReadResult read(const OpenOptions& options) {
    read_header(options);
    profile_.samples.reserve(message_.samples.size());
    for (const std::string_view sample : message_.samples) {
      if (!try_add_sample(sample)) break;
    }
    return {std::move(profile_), message_.damage};
  }

 private:
  std::string type_name(const Numbers& type, uint32_t field) {
    const auto text = message_.string(type[field]);
    if (!text)
      message_.note_damage(message_.bytes.substr(message_.bytes.size()), "the string table is cut short");
    return std::string(text.value_or("unknown").substr(0, kMaxTypeNameSize));
  }

  // Without --event, the one that the file prefers, or else its last, as pprof chooses.
  void choose_column(const std::string& event) {
    if (message_.sample_types.empty()) fail("{}", message_.damage);
    const std::string_view wanted =
        !event.empty() ? event
                       : message_.string(message_.scalars[profile_field::default_sample_type]).value_or("");
    std::vector<std::string> names;
    std::optional<size_t> found;
    for (const Numbers& type : message_.sample_types) {
      const std::string name = type_name(type, value_type_field::type);
      if (!found && (wanted == name || (!name.empty() && heap_type_of(wanted) == name) ||
                     wanted == name + "/" + type_name(type, value_type_field::unit))) {
        found = names.size();
      }
      names.push_back(name);
    }
    if (!found && !event.empty())
      fail("it has no sample type '{}'; choose from {}", event, absl::StrJoin(names, ", "));
    column_ = found.value_or(names.size() - 1);
    const std::string shown = names[column_];
    names.erase(names.begin() + column_);
    if (names.empty() || !event.empty()) return;
    builder_.note(
        fmt::format("this is the sample type {}; --event also takes {}", shown, absl::StrJoin(names, ", ")));
  }

  void read_header(const OpenOptions& options) {
    choose_column(options.event);
    Header& header = profile_.header;
    const std::string type = type_name(message_.sample_types[column_], value_type_field::type);
    const std::string unit = type_name(message_.sample_types[column_], value_type_field::unit);
    const bool counted = is_counted_unit(type) && unit == "count";
    header.unit = counted ? type : unit.empty() ? "count" : unit;
    if (!counted) header.event = type;  // "samples" does not say of what.
    if (!type.empty() && heap_type_of(options.event) == type) header.event = options.event;
    header.capture = "pprof";
    header.start = message_.scalars[profile_field::time_nanos];
    const std::string period_type = type_name(message_.period_type, value_type_field::type);
    const std::string period_unit = type_name(message_.period_type, value_type_field::unit);
    const uint64_t period = message_.scalars[profile_field::period];
    header.wall = period_type == "wall";
    if (header.unit == "samples" && period_unit == "nanoseconds") header.period = period;
    if (header.unit == "samples" && period_unit == "count" && period_type != type)
      header.event_period = static_cast<double>(period);
    profile_.duration = message_.scalars[profile_field::duration_nanos];
    message_.comments.resize(std::min(message_.comments.size(), kMaxComments));
    for (const uint64_t index : message_.comments) {
      const std::string_view comment = message_.string(index).value_or("");
      if (!comment.empty()) builder_.note(fmt::format("the file remarks: {}", comment));
      if (comment.starts_with(kIncomplete))
        profile_.outcome.uncounted.push_back({.value = std::string(comment.substr(kIncomplete.size()))});
    }
    if (options.event.empty() && options.all_measures) add_measures(period_type);
  }

  // The other sample types, except for the second of a count of samples and the time that they stand for.
  void add_measures(const std::string& period_type) {
    const auto is_sampled_time = [&](const std::string& name) {
      return name == "samples" || name == period_type;
    };
    const std::string shown = type_name(message_.sample_types[column_], value_type_field::type);
    for (size_t column = 0; column < std::min(message_.sample_types.size(), kMostOtherColumns); ++column) {
      const std::string name = type_name(message_.sample_types[column], value_type_field::type);
      if (name == shown || (is_sampled_time(name) && is_sampled_time(shown)) ||
          std::ranges::count(profile_.measures, name, &Measure::name) > 0) {
        continue;
      }
      measure_named(profile_, name, type_name(message_.sample_types[column], value_type_field::unit));
      measure_columns_.push_back(column);
    }
  }

  bool try_add_sample(std::string_view row) {
    try {
      add_sample(row);
      return true;
    } catch (const protozero::exception&) {
      message_.note_damage(row, "a sample is malformed");
    } catch (const Error& error) {
      message_.note_damage(row, error.what());
    }
    return false;
  }

  void add_sample(std::string_view row) {
    location_ids_.clear();
    values_.clear();
    Sample sample;
    Process process;
    Thread thread;
    for (protozero::pbf_reader fields = fields_of(row); fields.next();) {
      if (fields.tag() == sample_field::location_id) {
        append_numbers(fields, location_ids_);
      } else if (fields.tag() == sample_field::value) {
        append_numbers(fields, values_);
      } else if (fields.tag() == sample_field::label) {
        apply_label(numbers_of(bytes_field(fields)), sample, process, thread);
      } else {
        fields.skip();
      }
    }
    if (values_.size() != message_.sample_types.size()) {
      fail("a sample has {} values for {} sample types", values_.size(), message_.sample_types.size());
    }
    const auto has_value = [&](size_t column) { return values_[column] != 0; };
    if (!has_value(column_) && std::ranges::none_of(measure_columns_, has_value)) return;
    sample.stack = stack_of_locations(row);
    sample.thread = threads_.thread(process, thread);
    const auto add = [&](size_t column, std::vector<Sample>& samples) {
      if (!has_value(column)) return;
      sample.weight = static_cast<int64_t>(values_[column]);
      add_weight(total_weight_, sample.weight);
      samples.push_back(sample);
    };
    add(column_, profile_.samples);
    for (size_t i = 0; i < measure_columns_.size(); ++i)
      add(measure_columns_[i], profile_.measures[i].samples);
  }

  void apply_label(const Numbers& label, Sample& sample, Process& process, Thread& thread) {
    const std::string_view key = message_.string(label[label_field::key]).value_or("");
    const std::string_view text = message_.string(label[label_field::str]).value_or("").substr(0, PATH_MAX);
    if (key == kProcessLabel) process.name = builder_.string(text);
    if (key == kPidLabel) process.pid = label[label_field::num];
    if (key == kThreadLabel) thread.name = builder_.string(text);
    if (key == kTidLabel) thread.tid = label[label_field::num];
    if (key == kTaskLabel) sample.task = builder_.string(text);
    if (key == kObjectLabel) sample.label = builder_.string(text);
    for (uint32_t wait = 0; key == kWaitLabel && wait <= index_of(WaitKind::other); ++wait) {
      if (text == wait_label(WaitKind(wait))) sample.wait = WaitKind(wait);
    }
    if (key == kStateLabel && text == "waiting" && profile_.header.wall) sample.state = ThreadState::waiting;
  }

  StackId stack_of_locations(std::string_view row) {
    check_stack_depth(location_ids_.size());
    check_stack_count(profile_);
    StackId stack = StackId::none;
    bool below_kept_frame = false;  // As in pprof, frames to drop at the very root end nothing.
    for (auto id = location_ids_.rbegin(); id != location_ids_.rend(); ++id) {
      const LocationReader::Entry entry = locations_.find(*id, row);
      if (entry.kept != LocationId::none) return builder_.stack(stack, entry.kept);
      if (entry.ends_stack && below_kept_frame) break;
      below_kept_frame |= !entry.ends_stack;
      stack = builder_.stack(stack, entry.whole);
    }
    return stack;
  }

  Message message_;
  ProfileBuilder builder_;
  Profile& profile_ = builder_.profile();
  LocationReader locations_{message_, builder_};
  ImportedThreads threads_{profile_};
  size_t column_ = 0;
  std::vector<size_t> measure_columns_;
  int64_t total_weight_ = 0;
  std::vector<uint64_t> location_ids_;
  std::vector<uint64_t> values_;
};

}  // namespace

const Format kPprofFormat{"pprof", [](Bytes bytes) { return is_pprof(as_text(bytes)); },
                          [](const Input& input, const OpenOptions& options) {
                            return PprofReader(as_text(input.bytes())).read(options);
                          }};

}  // namespace hotline
