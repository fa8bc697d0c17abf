#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <protozero/pbf_builder.hpp>
#include <string_view>

// What an agent writes: kMagic, then the fields of one protobuf message, so that it can be appended to.
// Agents only count. Names are worked out by the reader, outside the program.

namespace hotline::count {

inline constexpr std::string_view kMagic = "\x89Hotline counts 1\n";
inline constexpr std::string_view kResultsSuffix = ".counts";
// In the folder for results: a line for each of the Hints (agents/common), in lower case.
inline constexpr const char* kHintsFile = "hints";
// RESULTS/PID.started is a link to a program that the process started, which may be a runtime.
inline constexpr const char* kStartedSuffix = ".started";
// Every process loads it, but it is no agent: its name has no hyphen.
inline constexpr const char* kPreloadedLibrary = "libhotline_preload.so";
// Tells PHP and Python the folder for their results, with the final slash.
inline constexpr const char* kFolderVariable = "HOTLINE_COUNT_FOLDER";

enum class Record : protozero::pbf_tag_type {
  process = 1,
  thread,      // They are numbered from 0.
  java_class,  // Its methods are functions, numbered in order.
  function,
  counts,
  note,
  uncounted,
  counts_follow,  // A JVM writes the rest when it exits,
  end,            // and this last,
  exit_status,    // but for this, if it comes to exit(3).
  setting,        // One that changes the counts of the same work.
  python_code,
};

enum class ProcessField : protozero::pbf_tag_type { pid = 1, name, program };
enum class ThreadField : protozero::pbf_tag_type { tid = 1, name };
enum class ClassField : protozero::pbf_tag_type { first_function = 1, bytes };
enum class CountsField : protozero::pbf_tag_type { thread = 1, function, calls, instructions };
enum class UncountedField : protozero::pbf_tag_type { reason = 1, name, absence };
enum class SettingField : protozero::pbf_tag_type { name = 1, value };

// What it means for a comparison of two runs that something is not counted.
enum class Absence : uint32_t {
  usual,     // No count ever has it.
  of_code,   // A part of the program cannot be counted, in any run that has it.
  accident,  // This run is incomplete.
};

// PHP counts straight into a table for each process, a file named RESULTS.XXXXXX, which survives any death.
// A function's instructions have the slots from `first_slot` on: first those with a counter, and then the
// followers. Such a one has run as often as the instruction `follows` places before it, less its own slot,
// which counts the exceptions that came between. A function's calls are a sum of its instructions' counts:
// a term n adds that of instruction n - 1, and -n subtracts it.
enum class FunctionField : protozero::pbf_tag_type {
  first_slot = 1,
  name,
  file,
  start_line,
  instruction,
  call_terms
};
enum class InstructionField : protozero::pbf_tag_type { line = 1, opcode, operands, follows };

// Python has such tables too. A code object's first slot is 0, or the number of the slot at which its
// departures begin. Its counters follow. python/plan.h says what both are.
enum class PythonField : protozero::pbf_tag_type {
  first_slot = 1,
  minor_version,
  counters,
  constants,  // How many.
  name,
  file,
  start_line,
  bytecode,
  exception_table,
  line_table,
  names,  // Each ends with a zero byte, as do these:
  variables,
};

// The start of such a table. Slots are 64-bit words, counted from the start of the file.
struct TableHeader {
  uint32_t pid = 0;
  uint32_t tid = 0;        // Zero in the table of a process.
  uint32_t cut_short = 0;  // The process went on counting elsewhere, for lack of space.
  uint32_t in_script = 0;  // If it stays so, the process was killed or crashed.
  uint32_t exit_status = 0;
  char program[236] = {};
};
// In a thread-safe PHP, the file goes on with a table for each thread, this far apart. They have no files of
// their own, since a server's threads start after it has given up its right to make any.
inline constexpr size_t kTableSize = size_t{64} << 20;
inline constexpr uint32_t kFirstSlot = sizeof(TableHeader) / sizeof(uint64_t);

inline std::string first_records(const std::string& program) {
  std::string bytes(kMagic);
  {
    protozero::pbf_builder<Record> out(bytes);
    protozero::pbf_builder<ProcessField> record(out, Record::process);
    record.add_uint32(ProcessField::pid, getpid());
    record.add_string(ProcessField::name, program_invocation_short_name);
    record.add_string(ProcessField::program, program);
  }
  return bytes;
}

inline void add_uncounted(protozero::pbf_builder<Record>& out, std::string_view reason, std::string_view name,
                          Absence absence = Absence::usual) {
  protozero::pbf_builder<UncountedField> record(out, Record::uncounted);
  record.add_string(UncountedField::reason, reason.data(), reason.size());
  record.add_string(UncountedField::name, name.data(), name.size());
  record.add_uint32(UncountedField::absence, static_cast<uint32_t>(absence));
}

inline void add_setting(protozero::pbf_builder<Record>& out, std::string_view name, std::string_view value) {
  protozero::pbf_builder<SettingField> record(out, Record::setting);
  record.add_string(SettingField::name, name.data(), name.size());
  record.add_string(SettingField::value, value.data(), value.size());
}

inline std::string total_line(uint64_t instructions, size_t methods) {
  return fmt::format("{} bytecode instructions in {} methods executed.\n", instructions, methods);
}

}  // namespace hotline::count
