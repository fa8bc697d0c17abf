#include "formats/perf_data/dump.h"

#include <fmt/format.h>

#include "base/text.h"
#include "capture/perf/records.h"
#include "formats/common/imported.h"
#include "formats/perf_data/description.h"

namespace hotline::perf_data {
namespace {

constexpr std::array kKernelRecordNames = {"",
                                           "mmap",
                                           "lost",
                                           "comm",
                                           "exit",
                                           "throttle",
                                           "unthrottle",
                                           "fork",
                                           "read",
                                           "sample",
                                           "mmap2",
                                           "aux",
                                           "itrace_start",
                                           "lost_samples",
                                           "switch",
                                           "switch_cpu_wide",
                                           "namespaces",
                                           "ksymbol",
                                           "bpf_event",
                                           "cgroup",
                                           "text_poke",
                                           "aux_output_hw_id",
                                           "callchain_deferred"};
constexpr std::array kToolRecordNames = {
    "attr",          "event_type",  "tracing_data",   "build_id",   "finished_round", "id_index",
    "auxtrace_info", "auxtrace",    "auxtrace_error", "thread_map", "cpu_map",        "stat_config",
    "stat",          "stat_round",  "event_update",   "time_conv",  "feature",        "compressed",
    "finished_init", "compressed2", "bpf_metadata"};

std::string record_name(uint32_t type) {
  if (type < kKernelRecordNames.size()) return kKernelRecordNames[type];
  if (type - kFirstToolRecord < kToolRecordNames.size()) return kToolRecordNames[type - kFirstToolRecord];
  return fmt::format("type{}", type);
}

std::string quoted_field(std::string_view name, const std::string& text) {
  return text.empty() ? "" : fmt::format(" {}=\"{}\"", name, printable(text));
}

// Threads that perf does not know are -1.
std::string thread_fields(uint32_t pid, uint32_t tid) {
  return fmt::format(" pid={} tid={}", static_cast<int32_t>(pid), static_cast<int32_t>(tid));
}

std::string fields_of(const MapEvent& event) {
  return fmt::format(" pid={} start={:#x} end={:#x} file_offset={:#x}{}{}", static_cast<int32_t>(event.pid),
                     event.start, event.end, raw(event.file_offset), quoted_field("path", event.path),
                     quoted_field("build_id", event.build_id));
}
std::string fields_of(const ForkEvent& event) {
  return fmt::format("{} parent={}", thread_fields(event.pid, event.tid), event.parent_tid);
}
std::string fields_of(const NameEvent& event) {
  return thread_fields(event.pid, event.tid) + quoted_field("name", event.name) + (event.exec ? " exec" : "");
}
std::string fields_of(const ExitEvent& event) { return thread_fields(event.pid, event.tid); }
std::string fields_of(const SwitchEvent& event) {
  return thread_fields(event.pid, event.tid) + (event.to == SwitchEvent::To::running ? " in" : " out");
}
std::string fields_of(const LossEvent& event) { return fmt::format(" count={}", event.count); }
// The other events never come from a file.
std::string fields_of(const Event& /*event*/) { return ""; }

std::string fields_of(const PerfRecordParser::Sample& sample) {
  const Snapshot& snapshot = sample.snapshot;
  std::string text = fmt::format("{} period={}", thread_fields(snapshot.pid, snapshot.tid), sample.period);
  if (!snapshot.kernel_frames.empty())
    text += fmt::format(" kernel={:#x}", fmt::join(snapshot.kernel_frames, ","));
  if (!snapshot.user_frames.empty()) text += fmt::format(" user={:#x}", fmt::join(snapshot.user_frames, ","));
  if (!snapshot.registers.empty())
    text += fmt::format(" pc={:#x} sp={:#x}", snapshot.registers.pc(), snapshot.registers.sp());
  if (!snapshot.memory.empty()) text += fmt::format(" stack_bytes={}", snapshot.memory[0].bytes.size());
  return text;
}

std::string fields_of(const Description& description, const Record& record) {
  const auto index = record.header.type < kFirstToolRecord ? description.event_of(record) : std::nullopt;
  if (!index) return "";
  const EventType& type = description.events[*index];
  PerfRecordParser parser(type.attributes);
  const Nanoseconds time = parser.time_of(record.bytes);
  std::string text = time == 0 ? "" : fmt::format(" time={}.{:09}", time / kSecond, time % kSecond);
  if (record.header.type == PERF_RECORD_SAMPLE) {
    text += quoted_field("event", type.name) + fields_of(parser.parse_sample(record.bytes));
  } else if (const auto event = parser.parse_event(record.bytes)) {
    text += std::visit([](const auto& each) { return fields_of(each); }, *event);
  }
  return text;
}

void print_description(const Description& description) {
  fmt::print("header mode={}{}{}{}\n", description.is_pipe ? "pipe" : "file",
             quoted_field("architecture", description.architecture),
             quoted_field("kernel", description.kernel_release),
             quoted_field("perf", description.perf_version));
  for (const auto& [name, attributes] : description.events) {
    fmt::print("event{} type={} config={:#x} {}={} fields={:#x}\n", quoted_field("name", name),
               attributes.type, attributes.config, attributes.freq != 0 ? "frequency" : "period",
               attributes.sample_period, attributes.sample_type);
  }
  for (const auto& [path, build_id] : description.build_ids) {
    fmt::print("binary{}{}\n", quoted_field("path", path), quoted_field("build_id", build_id));
  }
}

}  // namespace

void dump_records(const Input& input, const DumpOptions& options) {
  if (!options.function.empty())
    fail_usage("perf.data has no table of functions; use 'hotline annotate NAME'");
  const Description description(input.file);
  print_description(description);
  RecordStream stream = description.records();
  try {
    while (const auto record = stream.next()) {
      if (options.quiet && record->header.type == PERF_RECORD_SAMPLE) continue;
      fmt::print("{} offset={} size={}{}\n", record_name(record->header.type), record->offset,
                 record->header.size, fields_of(description, *record));
    }
  } catch (const Error& error) {
    throw Error(damage_at(stream.offset(), error.what()));
  }
  if (!description.damage.empty()) throw Error(description.damage);
}

}  // namespace hotline::perf_data
