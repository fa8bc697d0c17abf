#include "formats/recording/recording_format.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "profile/labels.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

constexpr std::array kFrameKindNames{"native",  "interpreted", "c1",       "c2",      "jit",
                                     "builtin", "stub",        "activity", "unknown", "truncated"};
static_assert(kFrameKindNames.size() == index_of(FrameKind::truncated) + 1);

std::string in_seconds(Nanoseconds time) { return fmt::format("{}.{:09}", time / kSecond, time % kSecond); }

// Prints a line for each row: its kind, its id, and the fields that are set.
class RowPrinter {
 public:
  RowPrinter(const Profile& profile, const DumpOptions& options) : profile_(profile), options_(options) {}

  // Prints up to `count` rows of one kind, from `first`.
  void print(RecordKind kind, size_t first, size_t count) const {
    const auto rows = [&](const auto& all) {
      for (size_t id = first; id < all.size() && id - first < count; ++id) print_row(id, all.begin()[id]);
    };
    if (kind == RecordKind::header) print_header(profile_.header);
    if (kind == RecordKind::modules) rows(profile_.modules);
    if (kind == RecordKind::functions) rows(profile_.functions);
    if (kind == RecordKind::locations) rows(profile_.locations);
    if (kind == RecordKind::stacks && !options_.quiet) rows(profile_.stacks);
    if (kind == RecordKind::processes) rows(profile_.processes);
    if (kind == RecordKind::threads) rows(profile_.threads);
    if (kind == RecordKind::samples && !options_.quiet) rows(profile_.samples);
    if (kind == RecordKind::bodies) rows(profile_.bodies);
    if (kind == RecordKind::call_counts) rows(profile_.call_counts);
    if (kind == RecordKind::code_events) rows(profile_.code_events);
    if (kind == RecordKind::marks) rows(profile_.marks);
    if (kind == RecordKind::losses) rows(profile_.losses);
    if (kind == RecordKind::notes) rows(profile_.notes);
    if (kind == RecordKind::progress) {
      fmt::print("progress duration={} cpu_time={}\n", in_seconds(profile_.duration),
                 in_seconds(profile_.cpu_time));
    }
    if (kind == RecordKind::renamed_location) print(RecordKind::locations, first, count);
    if (kind == RecordKind::drafts) fmt::print("drafts first={} count={}\n", first, count);
    if (kind == RecordKind::withdrawals) fmt::print("withdrawals count={}\n", count);
    if (kind == RecordKind::outcome) print_outcome(profile_.outcome);
    if (kind == RecordKind::end) fmt::print("end\n");
  }

  void print_measure(const Measure& measure, size_t first, size_t count) const {
    fmt::print("measure{}{} samples={}\n", field("name", measure.name), field("unit", measure.unit), count);
    if (options_.quiet) return;
    for (const Sample& sample : std::span(measure.samples).subspan(first, count)) print_row(0, sample);
  }

  // The rows that concern the functions of that name.
  void print_function(const std::string& name) const {
    const auto is_wanted = [&](FunctionId id) { return profile_[profile_[id].name] == name; };
    bool found = false;
    for (uint32_t id = 1; id < profile_.functions.size(); ++id) {
      if (!is_wanted(FunctionId{id})) continue;
      print_row(id, profile_[FunctionId{id}]);
      found = true;
    }
    if (!found) fail("no function is named '{}'; 'hotline report' lists the names", name);
    for (uint32_t id = 1; id < profile_.locations.size(); ++id) {
      const Location& row = profile_[LocationId{id}];
      if (std::ranges::any_of(row.frames, is_wanted, &Frame::function)) print_row(id, row);
    }
    for (const Body& body : profile_.bodies) {
      if (is_wanted(body.function)) print_row(0, body);
    }
  }

 private:
  static std::string field(std::string_view name, const std::string& text) {
    return text.empty() ? "" : fmt::format(" {}=\"{}\"", name, printable(text));
  }
  std::string field(std::string_view name, StringId id) const { return field(name, profile_[id]); }
  template <typename Number>
  static std::string field(std::string_view name, Number number) {
    return number == Number{} ? "" : fmt::format(" {}={}", name, static_cast<uint64_t>(number));
  }

  static void print_header(const Header& row) {
    fmt::print("header{}{}{}{} start={}{}\n", field("unit", row.unit), field("event", row.event),
               field("capture", row.capture), field("period_ns", row.period), in_seconds(row.start),
               row.wall ? " wall" : "");
  }
  static void print_outcome(const Outcome& outcome) {
    if (outcome.end != Outcome::End::unknown) {
      fmt::print("outcome {}={}\n", outcome.end == Outcome::End::exited ? "status" : "signal", outcome.code);
    }
    for (const Outcome::Fact& fact : outcome.uncounted) {
      fmt::print("uncounted{}{}\n", field("what", fact.name), field("why", fact.value));
    }
    for (const Outcome::Fact& fact : outcome.settings) {
      fmt::print("setting{}{}\n", field("name", fact.name), field("value", fact.value));
    }
  }
  static void print_row(size_t, const std::string& note) { fmt::print("note {}\n", printable(note)); }
  void print_row(size_t id, const Module& row) const {
    fmt::print("module {}{}{}\n", id, field("path", row.path), field("build_id", row.build_id));
  }
  void print_row(size_t id, const Function& row) const {
    fmt::print("function {}{}{}{}{} runtime={}{}\n", id, field("name", row.name), field("file", row.file),
               field("line", row.start_line), field("module", row.module), traits_of(row.runtime).key,
               field("origin", row.origin));
  }
  void print_row(size_t id, const Location& row) const {
    fmt::print("location {}{} address={:#x}\n", id, field("module", row.module), row.address);
    for (const Frame& frame : row.frames) {
      const bool has_index = frame.bytecode_index != kNoBytecodeIndex;
      fmt::print("  frame{}{}{}{}{} kind={}{}{}{}{}\n", field("function", frame.function),
                 field("name", profile_[frame.function].name), field("file", frame.file),
                 field("line", frame.line), field("column", frame.column),
                 kFrameKindNames[index_of(frame.kind)], frame.inlined ? " inlined" : "",
                 has_index ? fmt::format(" bytecode_index={}", frame.bytecode_index) : "",
                 field("opcode", frame.opcode), field("handler", frame.handler));
    }
  }
  static void print_row(size_t id, const Stack& row) {
    fmt::print("stack {}{}{}{}\n", id, field("caller", row.caller), field("location", row.location),
               row.vm_frame ? " vm_frame" : "");
  }
  void print_row(size_t id, const Process& row) const {
    fmt::print("process {}{}{}{}{}\n", id, field("pid", row.pid), field("name", row.name),
               field("program", row.program), field("executable", row.executable));
  }
  void print_row(size_t id, const Thread& row) const {
    fmt::print("thread {}{}{}{}\n", id, field("process", row.process), field("tid", row.tid),
               field("name", row.name));
  }
  void print_row(size_t, const Sample& row) const {
    fmt::print("sample time={}{}{} weight={}{}{}{}{}{}\n", in_seconds(row.time), field("thread", row.thread),
               field("stack", row.stack), row.weight, field("task", row.task),
               row.state == ThreadState::waiting ? " waiting" : "",
               row.wait == WaitKind::unknown ? "" : fmt::format(" wait={}", wait_label(row.wait)),
               field("label", row.label), field("owner", row.owner));
  }
  void print_row(size_t, const Body& row) const {
    fmt::print("body{}\n", field("function", row.function));
    for (const Instruction& each : row.instructions) {
      fmt::print("  instruction {}{}{}{}{}\n", each.index, field("line", each.line),
                 field("opcode", each.opcode), field("operands", each.operands),
                 field("handler", each.handler));
    }
  }
  static void print_row(size_t, const CallCount& row) {
    fmt::print("calls{} count={}\n", field("function", row.function), row.calls);
  }
  static void print_row(size_t, const CodeEvent& row) {
    fmt::print("{} time={}{}{} start={:#x} size={:#x} file_offset={:#x}\n", row.unloaded ? "unload" : "load",
               in_seconds(row.time), field("process", row.process), field("module", row.module), row.start,
               row.size, row.file_offset);
  }
  void print_row(size_t, const Mark& row) const {
    fmt::print("mark time={}{}{}\n", in_seconds(row.time), field("thread", row.thread),
               field("text", row.text));
  }
  void print_row(size_t, const Loss& row) const {
    fmt::print("loss time={} count={}{}\n", in_seconds(row.time), row.count, field("reason", row.reason));
  }

  const Profile& profile_;
  const DumpOptions& options_;
};

void dump_recording(const Input& input, const DumpOptions& options) {
  if (!options.function.empty()) return dump_profile(read_recording(input.bytes()), options);
  uint64_t chunk_offset = 0;
  size_t notes_printed = 0;
  const ReadResult read =
      read_recording(input.bytes(), [&](const Profile& profile, const RecordRead& record) {
        if (std::exchange(chunk_offset, record.chunk_offset) != record.chunk_offset) {
          fmt::print("chunk offset={}\n", chunk_offset);
        }
        const RowPrinter printer(profile, options);
        if (record.kind == RecordKind::measure) {
          printer.print_measure(profile.measures[record.measure], record.first_row, record.row_count);
        }
        printer.print(record.kind, record.first_row, record.row_count);
        notes_printed = profile.notes.size();
      });
  if (!read.damage.empty()) throw Error(read.damage);
  RowPrinter(read.profile, options).print(RecordKind::notes, notes_printed, SIZE_MAX);
}

ReadResult read_recording_file(const Input& input, const OpenOptions& options) {
  ReadResult read = read_recording(input.bytes(), {}, options.bodies);
  choose_event(read.profile, options);
  return read;
}

}  // namespace

const Format kRecordingFormat{"Hotline recordings", is_recording, read_recording_file, dump_recording};

void dump_profile(const ReadResult& read, const DumpOptions& options) {
  const RowPrinter printer(read.profile, options);
  if (options.function.empty()) {
    for (uint32_t kind = index_of(RecordKind::header); kind < index_of(RecordKind::end); ++kind) {
      const bool has_row_for_none = kind <= index_of(RecordKind::threads);
      printer.print(RecordKind{kind}, has_row_for_none ? 1 : 0, SIZE_MAX);
    }
    for (const Measure& measure : read.profile.measures)
      printer.print_measure(measure, 0, measure.samples.size());
    printer.print(RecordKind::outcome, 0, 0);
  } else {
    printer.print_function(options.function);
  }
  if (!read.damage.empty()) throw Error(read.damage);
}

}  // namespace hotline
