#include "record/malloc_policy.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "capture/malloc/lobby.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

using HeapKind = HeapTraits::Kind;

bool has_library(const ObservedProcess& process, std::string_view name) {
  return std::ranges::any_of(process.target().mappings.all(),
                             [&](const Mapping& each) { return base_name(each.path).starts_with(name); });
}

// The VM whose heap is of that kind, or null.
const RuntimeTraits* vm_with(HeapKind kind, const ObservedProcess& process) {
  size_t place = 0;
  for (const RuntimeTraits& traits : all_traits()) {
    if (!traits.make) continue;
    const bool is_there = process.recognised()[place++];
    if (is_there && traits.heap.kind == kind) return &traits;
  }
  return nullptr;
}

bool measures_own_heap(const ObservedProcess& process) {
  return vm_with(HeapKind::measured, process) != nullptr ||
         std::ranges::any_of(process.target().mappings.all(),
                             [](const Mapping& each) { return starts_measured_vm(each.path); });
}

// Every process that has found the lobby has it among its mappings.
bool is_out_of_reach(uint32_t pid) {
  const std::vector<MapsEntry> maps = read_maps(pid);
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(maps,
                               [&](const MapsEntry& each) { return base_name(each.path).starts_with(name); });
  };
  return has(malloc_link::kLibrary) && !has("SYSV");
}

bool is_static(const ElfFile& program) {
  return !program.sections().empty() && program.section(".interp") == nullptr &&
         !program.find_export("_dl_debug_state");  // A loader that is run as a program.
}

// Rust's crates link jemalloc and mimalloc under these names. A sanitizer's malloc is the program's own too.
bool has_own_allocator(const ElfFile& program) {
  return program.find_export("malloc") || program.find_symbol("_rjem_malloc") ||
         program.find_symbol("_rjem_mallocx") || program.find_symbol("mi_malloc_aligned");
}

}  // namespace

bool starts_measured_vm(std::string_view path) {
  static const RE2 launchers([] {
    std::string pattern = "$.";  // Nothing.
    for (const RuntimeTraits& traits : all_traits()) {
      if (!traits.heap.launchers.empty()) pattern.append("|").append(traits.heap.launchers);
    }
    return pattern;
  }());
  return RE2::FullMatch(std::string(base_name(path)), launchers);
}

malloc_link::Mode malloc_mode_of(const ObservedProcess& process) {
  return measures_own_heap(process) ? malloc_link::Mode::off : malloc_link::Mode::on;
}

void note_attaching_for_malloc(Pipeline& pipeline, const Subject& subject) {
  const std::vector<uint32_t> pids = subject.cgroup.empty() ? subject.pids : subject.list_processes();
  const auto unmeasured = std::ranges::find_if(pids, [&](uint32_t pid) {
    return vm_with(HeapKind::measured, pipeline.processes().get(pid)) == nullptr;
  });
  if (!pids.empty() && unmeasured == pids.end()) return;
  const std::string vms = list_runtimes(all_traits(), "and", [](const RuntimeTraits& traits) {
    return traits.heap.kind == HeapKind::measured ? traits.label : "";
  });
  pipeline.on_event(
      0,
      NoteEvent{fmt::format("malloc is not measured in a running process, only the heaps of {}: its sampler "
                            "must be loaded at the start. Use 'hotline record --alloc -- COMMAND', or -e "
                            "page-faults for first touches. CPU time is still recorded",
                            vms),
                pids.empty() ? 0 : *unmeasured});
}

void MallocNotes::tell(std::string_view cause, std::string text) {
  if (causes_.insert(cause).second) pipeline_.on_event(0, NoteEvent{std::move(text)});
}

void MallocNotes::look_at(const ElfFile& program, const std::string& path) {
  if (!programs_.insert(path).second) return;
  const auto refuse = [&](std::string_view cause, std::string_view remedy) {
    tell(cause,
         fmt::format("malloc is not measured in {}, which {}; {}, or use -e page-faults for first touches. "
                     "CPU time is still recorded",
                     base_name(path), cause, remedy));
  };
  if (!program.is_64_bit()) {
    refuse("is a 32-bit program", "build it for 64 bits");
  } else if (is_static(program)) {
    refuse("is linked statically", "link it dynamically");
  } else if (has_own_allocator(program)) {
    refuse("has an allocator linked into it", "build it with the system's or with a shared one");
  }
}

// Twice, since a process that is only starting has not found the lobby either.
void MallocNotes::check_reach(uint32_t pid) {
  const auto [entry, is_new] = may_be_out_of_reach_.try_emplace(pid, true);
  if (!entry->second) return;
  entry->second = is_out_of_reach(pid);
  if (entry->second && !is_new) tell(kOutOfReach, kOutOfReach);
}

void MallocNotes::look_at(const ObservedProcess& process) {
  static const std::string ourselves = read_executable(getpid());
  const std::string& path = process.executable();
  // The command is a copy of us until its exec.
  if (path.empty() || path == ourselves) return;
  command_.clear();
  if (measures_own_heap(process)) return;
  check_reach(process.target().pid);
  if (const RuntimeTraits* vm = vm_with(HeapKind::unmeasured, process)) {
    return tell(vm->vm_name,
                fmt::format("{}'s own heap is not measured; --alloc shows only what it takes from "
                            "malloc",
                            vm->vm_name));
  }
  const auto& mappings = process.target().mappings.all();
  const auto program = std::ranges::find(mappings, path, &Mapping::path);
  if (program == mappings.end() || !program->image || !program->image->elf) return;
  const ElfFile& elf = *program->image->elf;
  look_at(elf, path);
  // The loader maps the sampler before glibc.
  if (elf.is_64_bit() && has_library(process, "libc.so.6") && !has_library(process, malloc_link::kLibrary)) {
    tell("unloaded",
         fmt::format("malloc is not measured in {}, which is setuid or was started without Hotline's "
                     "LD_PRELOAD; pass that and {} on to it. CPU time is still recorded",
                     base_name(path), malloc_link::kLobbyVariable));
  }
}

void MallocNotes::look(bool ends_profile) {
  for (const auto& [pid, process] : pipeline_.processes().all()) look_at(*process);
  if (!ends_profile) return;
  try {
    if (!command_.empty()) look_at(*ElfFile::open(command_), command_);
  } catch (const Error&) {  // A script.
  }
  programs_.clear();
  causes_.clear();
  may_be_out_of_reach_.clear();
}

}  // namespace hotline
