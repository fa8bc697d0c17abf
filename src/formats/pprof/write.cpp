#include "formats/pprof/write.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "base/text.h"
#include "formats/common/exported.h"
#include "formats/common/gzip.h"
#include "formats/pprof/schema.h"
#include "profile/labels.h"
#include "profile/measure.h"

namespace hotline {
namespace {

using namespace pprof;
using protozero::pbf_writer;

// Writes only the rows that samples use: a filter may have been there to keep the others private.
class PprofWriter {
 public:
  PprofWriter(const Profile& profile, PprofLabels labels)
      : profile_(profile),
        labels_(labels),
        measures_(profile.measures.data(), labels == PprofLabels::all ? profile.measures.size() : 0),
        location_ids_(profile.locations.size()) {}

  std::string write() {
    string_index("");
    write_types();
    for (const Sample& sample : summed(profile_.samples)) write_sample(sample, nullptr);
    for (const Measure& measure : measures_) {
      for (const Sample& sample : summed(measure.samples)) write_sample(sample, &measure);
    }
    for (size_t index = 0; index < locations_.size(); ++index) write_location(index + 1, locations_[index]);
    for (size_t index = 0; index < functions_.size(); ++index) write_function(index + 1, functions_[index]);
    write_mappings();
    write_remarks();
    for (const std::string& text : strings_) out_.add_string(profile_field::string_table, text);
    return gzip(bytes_);
  }

 private:
  using FunctionInFile = std::pair<FunctionId, StringId>;  // pprof's lines have no file of their own.

  uint64_t string_index(std::string_view text) {
    const auto [entry, is_new] = string_indexes_.try_emplace(std::string(text), strings_.size());
    if (is_new) strings_.push_back(printable(text));  // Strict readers refuse what is not UTF-8.
    return entry->second;
  }
  uint64_t string_index(StringId id) { return string_index(profile_[id]); }

  bool has_time_column() const { return profile_.header.unit == "samples" && profile_.header.period != 0; }

  void write_value_type(uint32_t field, std::string_view type, std::string_view unit) {
    pbf_writer message(out_, field);
    message.add_uint64(value_type_field::type, string_index(type));
    message.add_uint64(value_type_field::unit, string_index(unit));
  }

  void write_types() {
    const Header& header = profile_.header;
    const bool counted = is_counted_unit(header.unit);
    const std::string_view heap_type = labels_ == PprofLabels::few ? heap_type_of(header.event) : "";
    const std::string_view own_type = counted || header.event.empty() ? header.unit : header.event;
    const std::string_view type = heap_type.empty() ? own_type : heap_type;
    const std::string unit = counted ? "count" : header.unit;
    write_value_type(profile_field::sample_type, type, unit);
    out_.add_uint64(profile_field::default_sample_type, string_index(type));
    if (has_time_column()) {
      for (const uint32_t field : {profile_field::sample_type, profile_field::period_type}) {
        write_value_type(field, header.wall ? "wall" : "cpu", "nanoseconds");
      }
      out_.add_uint64(profile_field::period, header.period);
    } else if (!heap_type.empty()) {
      write_value_type(profile_field::period_type, "space", unit);
      out_.add_uint64(profile_field::period, 1);
    } else {
      const bool has_period = header.unit == "samples" && header.event_period != 0 && !header.event.empty();
      write_value_type(profile_field::period_type, has_period ? std::string_view(header.event) : type, unit);
      out_.add_uint64(profile_field::period, has_period ? whole_event_period(header) : 1);
    }
    for (const Measure& measure : measures_) {
      write_value_type(profile_field::sample_type, measure.name,
                       is_counted_unit(measure.unit) ? "count" : measure.unit);
    }
    out_.add_uint64(profile_field::time_nanos, header.start);
    out_.add_uint64(profile_field::duration_nanos, profile_.duration);
  }

  std::vector<Sample> summed(const std::vector<Sample>& samples) const {
    std::vector<Sample> sums;
    absl::flat_hash_map<std::tuple<StackId, uint32_t, StringId, ThreadState, WaitKind, StringId>, size_t>
        index;
    for (const Sample& sample : samples) {
      const auto key = labels_ == PprofLabels::all
                           ? std::tuple(sample.stack, index_of(sample.thread), sample.task, sample.state,
                                        sample.wait, sample.label)
                           : std::tuple(sample.stack, 0U, profile_[profile_[sample.thread].process].name,
                                        sample.state, WaitKind{}, StringId{});
      const auto [entry, is_new] = index.try_emplace(key, sums.size());
      if (is_new) {
        sums.push_back(sample);
      } else {
        sums[entry->second].weight += sample.weight;
      }
    }
    return sums;
  }

  // `measure` is null for the profile's own.
  void write_sample(const Sample& sample, const Measure* measure) {
    pbf_writer message(out_, profile_field::sample);
    {
      protozero::packed_field_uint64 stack(message, sample_field::location_id);
      for (StackId id = sample.stack; id != StackId::none; id = profile_[id].caller) {
        stack.add_element(location_id(profile_[id].location));
      }
    }
    {
      protozero::packed_field_uint64 values(message, sample_field::value);
      const uint64_t own = measure == nullptr ? sample.weight : 0;
      values.add_element(own);
      if (has_time_column()) values.add_element(own * profile_.header.period);
      for (const Measure& each : measures_) values.add_element(&each == measure ? sample.weight : 0);
    }
    write_labels(message, sample);
  }

  void write_labels(pbf_writer& message, const Sample& sample) {
    const auto label = [&](std::string_view key, uint32_t field, uint64_t value) {
      if (value == 0) return;
      pbf_writer pair(message, sample_field::label);
      pair.add_uint64(label_field::key, string_index(key));
      pair.add_uint64(field, value);
    };
    const Thread& thread = profile_[sample.thread];
    label(kProcessLabel, label_field::str, string_index(profile_[thread.process].name));
    if (profile_.header.wall) {
      label(kStateLabel, label_field::str,
            string_index(sample.state == ThreadState::waiting ? "waiting" : "running"));
    }
    if (labels_ == PprofLabels::few) return;
    label(kPidLabel, label_field::num, profile_[thread.process].pid);
    label(kThreadLabel, label_field::str, string_index(thread.name));
    label(kTidLabel, label_field::num, thread.tid);
    label(kTaskLabel, label_field::str, string_index(sample.task));
    label(kObjectLabel, label_field::str, string_index(sample.label));
    if (sample.wait != WaitKind::unknown)
      label(kWaitLabel, label_field::str, string_index(wait_label(sample.wait)));
  }

  uint32_t location_id(LocationId location) {
    uint32_t& id = location_ids_[index_of(location)];
    if (id == 0) {
      locations_.push_back(location);
      id = locations_.size();
    }
    return id;
  }

  void write_location(uint64_t id, LocationId row) {
    const Location& location = profile_[row];
    pbf_writer message(out_, profile_field::location);
    message.add_uint64(location_field::id, id);
    if (location.module != ModuleId::none) {
      message.add_uint64(location_field::mapping_id, index_of(location.module));
      module_limits_[location.module] = std::max(module_limits_[location.module], location.address + 1);
    }
    message.add_uint64(location_field::address, location.address);
    for (const Frame& frame : location.frames) {
      const FunctionInFile function{frame.function, file_of(profile_, frame)};
      const auto [entry, is_new] = function_ids_.try_emplace(function, functions_.size() + 1);
      if (is_new) functions_.push_back(function);
      pbf_writer line(message, location_field::line);
      line.add_uint64(line_field::function_id, entry->second);
      line.add_uint64(line_field::line, frame.line);
      if (frame.column != 0) line.add_uint64(line_field::column, frame.column);
    }
  }

  // With a system name equal to the name, pprof would strip the parameter list.
  void write_function(uint64_t id, FunctionInFile key) {
    const Function& function = profile_[key.first];
    pbf_writer message(out_, profile_field::function);
    message.add_uint64(function_field::id, id);
    message.add_uint64(function_field::name, string_index(function.name));
    message.add_uint64(function_field::filename, string_index(key.second));
    if (key.second == function.file) message.add_uint64(function_field::start_line, function.start_line);
  }

  // pprof takes the first for the main program. A main class or a script is no module, so it gets its own.
  void write_mappings() {
    std::vector<std::pair<ModuleId, uint64_t>> mappings(module_limits_.begin(), module_limits_.end());
    const std::string& program = program_name(profile_);
    const auto others = std::stable_partition(mappings.begin(), mappings.end(), [&](const auto& mapping) {
      const std::string& path = profile_[profile_[mapping.first].path];
      // A process's name has at most 15 letters.
      return path.starts_with('/') && base_name(path).find(".so") == std::string_view::npos &&
             base_name(path).starts_with(base_name(program));
    });
    if (others == mappings.begin() && !program.empty())
      write_mapping(profile_.modules.size(), program, "", 0);
    for (const auto& [id, limit] : mappings)
      write_mapping(index_of(id), profile_[profile_[id].path], profile_[profile_[id].build_id], limit);
  }

  // Addresses are the binary's own, so each mapping starts at zero. The flags stop a reader from
  // naming them again from whatever file has that path on its machine.
  void write_mapping(uint32_t id, std::string_view path, std::string_view build_id, uint64_t limit) {
    pbf_writer message(out_, profile_field::mapping);
    message.add_uint64(mapping_field::id, id);
    message.add_uint64(mapping_field::memory_limit, limit);
    message.add_uint64(mapping_field::filename, string_index(path));
    message.add_uint64(mapping_field::build_id, string_index(build_id));
    for (const uint32_t flag : {mapping_field::has_functions, mapping_field::has_filenames,
                                mapping_field::has_line_numbers, mapping_field::has_inline_frames}) {
      message.add_bool(flag, true);
    }
  }

  void write_remarks() {
    if (!profile_.outcome.uncounted.empty()) {
      out_.add_uint64(profile_field::comment,
                      string_index(std::string(kIncomplete) + profile_.outcome.uncounted.front().value));
    }
    uint64_t lost = 0;
    for (const Loss& loss : profile_.losses) lost += loss.count;
    if (lost > 0)
      out_.add_uint64(profile_field::comment, string_index(fmt::format("lost samples: {}", lost)));
    for (const std::string& note : profile_.notes)
      out_.add_uint64(profile_field::comment, string_index(note));
  }

  const Profile& profile_;
  PprofLabels labels_;
  std::span<const Measure> measures_;
  std::string bytes_;
  pbf_writer out_{bytes_};
  std::vector<std::string> strings_;
  absl::flat_hash_map<std::string, uint64_t> string_indexes_;
  std::vector<LocationId> locations_;
  std::vector<uint32_t> location_ids_;
  std::vector<FunctionInFile> functions_;
  absl::flat_hash_map<FunctionInFile, uint64_t> function_ids_;
  std::map<ModuleId, uint64_t> module_limits_;
};

}  // namespace

std::string write_pprof(const Profile& profile, PprofLabels labels) {
  return PprofWriter(profile, labels).write();
}

}  // namespace hotline
