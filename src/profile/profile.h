#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "profile/table.h"

// The one model that recordings, counts and imports become, and that every report reads.
//
//   Sample ─▶ Stack ─▶ Location ─▶ Frame... ─▶ Function ─▶ Module
//     │         └─▶ caller's Stack   (one address, and the functions inlined at it)
//     └─▶ Thread ─▶ Process
//
// Ids always refer to rows that exist, and a stack's caller has a lower id than it has.

namespace hotline {

enum class StringId : uint32_t { none };
enum class ModuleId : uint32_t { none };
enum class FunctionId : uint32_t { none };
enum class LocationId : uint32_t { none };
enum class StackId : uint32_t { none };
enum class ProcessId : uint32_t { none };
enum class ThreadId : uint32_t { none };

// The values of these enumerations are stored in recordings: only append.
enum class RuntimeKind : uint8_t { none, native, kernel, java, php, erlang, jit };

enum class FrameKind : uint8_t {
  native,       // Compiled ahead of time, or of no known kind.
  interpreted,  // Run by a VM's interpreter.
  c1,           // HotSpot's quick compiler.
  c2,           // HotSpot's optimising compiler.
  jit,          // Any other generated code.
  builtin,      // A function of the language that the VM implements in C.
  stub,         // The VM's glue code.
  activity,     // What the VM was doing, such as "[garbage collection]".
  unknown,      // "[unknown: why]": a frame is there, but cannot be named.
  truncated,    // "[truncated: why]": the outermost frame of a stack that did not reach its root.
};

enum class ThreadState : uint8_t { running, waiting };

// What a waiting thread waited for. `cpu` is a thread that could run, and `idle` one that had no work.
enum class WaitKind : uint8_t { unknown, lock, socket, pipe, disk, sleep, child, cpu, gil, idle, other };

inline constexpr int32_t kNoBytecodeIndex = -1;

// A binary, or whatever a runtime groups its functions by.
struct Module {
  StringId path{};
  StringId build_id{};  // In hexadecimal.
  bool operator==(const Module&) const = default;
};

struct Function {
  StringId name{};
  StringId file{};
  uint32_t start_line = 0;
  ModuleId module{};
  RuntimeKind runtime{};
  StringId origin{};  // The jar, folder or other file that a VM loaded it from, if that is known.
  bool operator==(const Function&) const = default;
};

struct Frame {
  FunctionId function{};
  StringId file{};    // Of `line`, which an include can put outside the function's own file.
  uint32_t line = 0;  // 0 when unknown.
  FrameKind kind{};
  bool inlined = false;  // Into the next frame of its location.
  int32_t bytecode_index = kNoBytecodeIndex;
  StringId opcode{};
  StringId handler{};
  uint32_t column = 0;  // From 1; 0 when unknown.
  bool operator==(const Frame&) const = default;
};

struct Location {
  ModuleId module{};
  // An ELF address in `module`, or 0. For a caller it lies inside the call instruction.
  uint64_t address = 0;
  std::vector<Frame> frames;  // Innermost first; never empty.
  bool operator==(const Location&) const = default;
};

struct Stack {
  StackId caller{};
  LocationId location{};
  bool vm_frame = false;  // An interpreter's own C frame, shown only with --vm-frames.
  bool operator==(const Stack&) const = default;
};

// A process from its fork or exec to its next exec or exit.
struct Process {
  uint32_t pid = 0;
  StringId name{};
  StringId program{};     // The script or main class, where a runtime knows it.
  StringId executable{};  // Its path, if that is known.
  bool operator==(const Process&) const = default;
};

struct Thread {
  ProcessId process{};
  uint32_t tid = 0;
  StringId name{};
  bool operator==(const Thread&) const = default;
};

struct Sample {
  Nanoseconds time = 0;  // Since the start of the profile.
  int64_t weight = 1;    // In the profile's unit.
  StackId stack{};
  ThreadId thread{};
  StringId task{};  // An Erlang process or a PHP request.
  ThreadState state{};
  WaitKind wait{};
  StringId label{};  // The class that was allocated, or the lock that was waited for.
  ThreadId owner{};  // Of that lock, meanwhile.
  bool operator==(const Sample&) const = default;
};

// Something measured beside what the header describes, with weights in a unit of its own.
struct Measure {
  std::string name;  // What --event takes, such as "alloc".
  std::string unit;
  std::vector<Sample> samples;
  bool operator==(const Measure&) const = default;
};

struct Instruction {
  int32_t index = 0;  // What Frame::bytecode_index refers to.
  uint32_t line = 0;
  StringId opcode{};
  StringId operands{};
  StringId handler{};
  bool operator==(const Instruction&) const = default;
};

// The VM instructions of a function, for `annotate`.
struct Body {
  FunctionId function{};
  std::vector<Instruction> instructions;
  bool operator==(const Body&) const = default;
};

// How often a function was entered, in an exact count.
struct CallCount {
  FunctionId function{};
  uint64_t calls = 0;
  bool operator==(const CallCount&) const = default;
};

// A module that was sampled came into a process, or left it.
struct CodeEvent {
  Nanoseconds time = 0;
  ProcessId process{};
  ModuleId module{};
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t file_offset = 0;
  bool unloaded = false;
  bool operator==(const CodeEvent&) const = default;
};

struct Mark {
  Nanoseconds time = 0;
  ThreadId thread{};
  StringId text{};
  bool operator==(const Mark&) const = default;
};

struct Loss {
  Nanoseconds time = 0;
  uint64_t count = 0;
  StringId reason{};
  bool operator==(const Loss&) const = default;
};

struct Header {
  std::string unit = "samples";
  std::string event;       // What was sampled, such as "cpu-clock".
  std::string capture;     // The back end, or the format of an import.
  Nanoseconds period = 0;  // The time that one sample stands for; 0 if it stands for none.
  Nanoseconds start = 0;   // Since the Unix epoch; 0 if unknown.
  bool wall = false;       // Waiting threads were sampled too.
  // For an event other than a clock: how many of them one sample stands for. 0 if unknown.
  double event_period = 0;
  bool event_period_varies = false;  // It is a mean: the sampler kept to a frequency.
  bool operator==(const Header&) const = default;
};

// How a command that Hotline started went. A gate compares two of these before it compares figures.
struct Outcome {
  enum class End : uint8_t { unknown, exited, signalled };
  struct Fact {
    std::string name;
    std::string value;
    bool operator==(const Fact&) const = default;
  };

  End end{};
  uint32_t code = 0;            // The exit status, or the signal.
  std::vector<Fact> uncounted;  // What is missing from the figures, and why.
  std::vector<Fact> settings;   // Those that change the figures of the same work.
  bool operator==(const Outcome&) const = default;
};

struct Profile {
  Header header;
  Outcome outcome;
  Nanoseconds duration = 0;
  Nanoseconds cpu_time = 0;  // What the targets really used meanwhile; 0 if unknown.

  Table<StringId, std::string> strings;
  Table<ModuleId, Module> modules;
  Table<FunctionId, Function> functions;
  Table<LocationId, Location> locations;
  Table<StackId, Stack> stacks;
  Table<ProcessId, Process> processes;
  Table<ThreadId, Thread> threads;

  std::vector<Sample> samples;
  std::vector<Measure> measures;  // Reports see one only after choose_measure().
  std::vector<Body> bodies;
  std::vector<CallCount> call_counts;
  std::vector<CodeEvent> code_events;
  std::vector<Mark> marks;
  std::vector<Loss> losses;
  // What a reader must know to trust the figures. Every report shows them.
  std::vector<std::string> notes;

  const std::string& operator[](StringId id) const { return strings[id]; }
  const Module& operator[](ModuleId id) const { return modules[id]; }
  const Function& operator[](FunctionId id) const { return functions[id]; }
  const Location& operator[](LocationId id) const { return locations[id]; }
  const Stack& operator[](StackId id) const { return stacks[id]; }
  const Process& operator[](ProcessId id) const { return processes[id]; }
  const Thread& operator[](ThreadId id) const { return threads[id]; }
  bool operator==(const Profile&) const = default;
};

}  // namespace hotline
