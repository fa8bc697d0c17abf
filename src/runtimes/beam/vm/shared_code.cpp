#include "runtimes/beam/vm/shared_code.h"

#include <algorithm>

#include "base/error.h"

namespace hotline::beam {
namespace {

constexpr std::string_view kSharedCode = "its shared code";
constexpr std::string_view kSchedulerLoop = "global::process_main";
constexpr std::string_view kLightBif = "global::call_light_bif_shared";

// The names are those of jit/x86/beam_asm_global.hpp.pl, and of beamasm_init().
Role role_of_shared(std::string_view name) {
  constexpr std::pair<std::string_view, Role> kRoles[] = {
      {kSchedulerLoop, Role::scheduler_loop},
      {kLightBif, Role::calls_light_bif},
      {"global::call_bif_shared", Role::calls_heavy_bif},
      {"global::call_nif_shared", Role::calls_nif},
      {"global::garbage_collect", Role::collects_garbage},
      {"global::raise_exception", Role::raises},
      {"global::raise_exception_shared", Role::raises},
      {"global::process_exit", Role::process_exit},
      {"erts_beamasm:normal_exit/0", Role::process_exit},
      {"erts_beamasm:continue_exit/0", Role::process_exit},
  };
  for (const auto& [known, role] : kRoles) {
    if (known == name) return role;
  }
  return Role::glue;
}

std::unique_ptr<CodeBlock> read_shared_block(const DebuggerList::Entry& entry, std::string_view name,
                                             const Memory& memory) {
  auto code = DebuggerList::shared_code(entry, name, memory);
  auto bytes = code ? memory.read_bytes(code->start, code->size) : std::nullopt;
  if (!code || !bytes) fail("{}", kSharedCode);
  CodeBlock::Parts parts{.start = code->start, .bytes = std::move(*bytes)};
  for (CodeRange& range : code->ranges) {
    const auto start = static_cast<uint32_t>(range.start - code->start);
    parts.routines.push_back({.start = start,
                              .entry = start,
                              .end = static_cast<uint32_t>(start + range.size),
                              .role = role_of_shared(range.name),
                              .label = std::move(range.name)});
  }
  return std::make_unique<CodeBlock>(std::move(parts));
}

const Routine& routine_named(const CodeBlock& block, std::string_view name) {
  const auto found = std::ranges::find(block.parts().routines, name, &Routine::label);
  if (found == block.parts().routines.end()) fail("{}", kSharedCode);
  return *found;
}

// The VM's first three entries, the very first last.
std::array<DebuggerList::Entry, 3> oldest_entries(Address descriptor, const Memory& memory) {
  std::array<DebuggerList::Entry, 3> entries;
  DebuggerList list(memory, descriptor);
  for (size_t count = 0; count < kMaxModules && list.advance(); ++count) {
    entries = {entries[1], entries[2], list.entry()};
  }
  if (!list.at_end()) fail("the end of its list of generated code");
  return entries;
}

}  // namespace

void read_shared_code(Vm& vm, const Memory& memory) {
  const auto [emulator_entry, stubs_entry, fragments_entry] = oldest_entries(vm.debugger_list, memory);
  vm.fragments = read_shared_block(fragments_entry, "global", memory);
  vm.stubs = read_shared_block(stubs_entry, "erts_beamasm", memory);

  const Routine& loop_routine = routine_named(*vm.fragments, kSchedulerLoop);
  const auto loop = read_scheduler_loop(vm.fragments->bytes_of(loop_routine),
                                        vm.fragments->parts().start + loop_routine.entry);
  const auto light_bif = read_light_bif(vm.fragments->bytes_of(routine_named(*vm.fragments, kLightBif)));
  const auto emulator = DebuggerList::emulator(emulator_entry, memory);
  const Bytes footer =
      up_to_first_call(vm.stubs->bytes_of(routine_named(*vm.stubs, "erts_beamasm::codeFooter")));
  if (!loop || !light_bif || !emulator || !vm.stubs->contains(emulator->normal_exit) || footer.empty()) {
    fail("{}", kSharedCode);
  }

  vm.process.stack_top = loop->stack_top_offset;
  vm.process.pc = loop->pc_offset;
  vm.process.state = loop->state_offset;
  vm.active_code_index = loop->active_code_index;
  vm.erts_schedule = memory.read<Address>(loop->erts_schedule_slot).value_or(loop->erts_schedule);
  vm.light_bif = *light_bif;
  vm.has_frame_pointers = emulator->has_frame_pointers;
  vm.normal_exit = emulator->normal_exit;
  vm.footer_start.assign(footer.begin(), footer.end());
}

}  // namespace hotline::beam
