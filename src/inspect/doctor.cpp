#include "inspect/doctor.h"

#include <sys/utsname.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/debug_files.h"
#include "capture/breakpoints/debug_registers.h"
#include "capture/capture.h"
#include "inspect/inspection.h"
#include "process/kernel_symbols.h"
#include "process/launcher.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

void print_finding(std::string_view subject, std::string_view verdict, std::string_view detail) {
  fmt::print("{:<18} {:<8} {}\n", printable(subject), verdict, printable(detail));
}

// Prints what `attempt` returns, or why it failed.
bool try_out(std::string_view subject, const std::function<std::string()>& attempt) {
  try {
    print_finding(subject, "yes", attempt());
    return true;
  } catch (const Error& error) {
    print_finding(subject, "no", error.what());
    return false;
  }
}

EventSpec event_named(const std::string& name) { return EventSpec::parse(name, 99, std::nullopt); }

std::string start_capture(BackEnd back_end, const Launcher& child) {
  const Capture capture({.back_end = back_end, .event = event_named("cpu-clock")},
                        {.held_child = child.pid(), .own_child = child.pid()});
  return capture.name();
}

bool examine_machine() {
  utsname system{};
  uname(&system);
  fmt::print("Linux {} on {}, as {}\n\n", system.release, system.machine,
             geteuid() == 0 ? "root" : "an ordinary user");
  const Launcher child(make_launch({"true"}), true);
  const StopSignals signals;
  const auto back_end = [&](std::string_view name, BackEnd which, const char* gives) {
    return try_out(name, [&] { return start_capture(which, child), gives; });
  };
  const bool bpf = back_end("bpf", BackEnd::bpf, "the cheapest: stacks to 1 MB, for every runtime");
  const bool perf = back_end("perf", BackEnd::perf, "stacks to 64 KB, for native code, the JVM and Node");
  const bool ptrace =
      back_end("ptrace", BackEnd::ptrace, "stacks to 1 MB, for every runtime, without privileges");
  try_out("kernel frames", [] {
    if (!check_perf_permission(event_named("cpu-clock")).kernel)
      fail("time in the kernel is not sampled; run it with sudo");
    if (!KernelSymbols().has_addresses())
      fail("the kernel hides its symbols, so they have no names; see kernel.kptr_restrict");
    return "";
  });
  if (bpf || perf || ptrace)
    print_finding("--wall", "yes", bpf || perf ? "" : "by polling, which misses where short waits were");
  try_out("--alloc for VMs", [] { return try_breakpoint(), "by debug registers"; });
  try_out("hardware events",
          [] { return check_perf_permission(event_named("cycles")), "such as -e cycles"; });
  const std::string with_recipes = list_runtimes(all_traits(), "and", [](const RuntimeTraits& traits) {
    return traits.needs_recipe ? traits.label : "";
  });
  fmt::print("\nrecord {}.\n", bpf              ? "will use bpf"
                               : perf && ptrace ? "will use perf, and ptrace for " + with_recipes
                               : perf   ? "will use perf; " + with_recipes + " will show only native frames"
                               : ptrace ? "will use ptrace"
                                        : "cannot work here");
  return bpf || perf || ptrace;
}

void examine_binary(const Image& image) {
  const std::string_view name = base_name(image.path);
  if (!image.elf) return print_finding(name, "unknown", "it cannot be read: " + image.why_missing);
  const bool has_lines =
      image.elf->section(".debug_line") != nullptr || image.elf->section(".zdebug_line") != nullptr;
  if (has_lines) return print_finding(name, "lines", "");
  if (image.elf->section(".go.buildinfo") != nullptr)
    return print_finding(name, "lines", "from Go's own tables");
  if (const auto debug_file = find_debug_file(*image.elf, image.file_opener())) {
    return print_finding(name, "lines", "from " + debug_file->path());
  }
  const bool has_symbols =
      image.elf->section(".symtab") != nullptr || image.elf->section(".gnu_debugdata") != nullptr;
  print_finding(name, has_symbols ? "names" : "exports",
                "for lines, build it with -g, install its debug package, or set DEBUGINFOD_URLS");
}

// Sets up what `record -p` would, and says with which back end.
std::string rehearse_recording(Inspection& process, bool wall) {
  check_memory_access(process.pid(), process.vm(), wall);
  const CaptureOptions options{.event = event_named("cpu-clock"), .switches = wall};
  const Subject subject{.pids = {process.pid()}};
  const std::string back_end = Capture(options, subject).name();
  if (back_end != "perf" || !process.needs_recipe()) return "with " + back_end;
  return "with perf and " + Capture({.back_end = BackEnd::ptrace, .event = options.event}, subject).name();
}

bool examine_process(uint32_t pid) {
  Inspection process(pid);
  fmt::print("\nProcess {}\n\n", pid);
  print_finding("runtime",
                !process.vm().empty()   ? process.vm()
                : process.has_runtime() ? "JIT"
                                        : "none",
                process.needs_recipe() ? "its frames are on the heap, which takes bpf or ptrace" : "");
  for (const std::string& note : process.notes()) print_finding("note", "", note);
  const StopSignals signals;
  const bool can_record = try_out("record -p", [&] { return rehearse_recording(process, false); });
  try_out("record -p --wall", [&] { return rehearse_recording(process, true); });
  const Image* previous = nullptr;
  for (const Mapping& mapping : process.target().mappings.all()) {
    if (!mapping.image || mapping.path == "[vdso]" ||
        std::exchange(previous, mapping.image.get()) == mapping.image.get())
      continue;
    examine_binary(*mapping.image);
  }
  return can_record;
}

}  // namespace

bool examine(std::optional<uint32_t> pid) {
  const bool can_record = examine_machine();
  return pid ? examine_process(*pid) : can_record;
}

}  // namespace hotline
