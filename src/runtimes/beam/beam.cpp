#include "runtimes/beam/beam.h"

#include <algorithm>

#include "base/text.h"
#include "runtimes/beam/node.h"
#include "runtimes/kit/recognition.h"

namespace hotline::beam {
namespace {

// With an ELF address, and no arguments.
std::shared_ptr<Emulator> examine_binary(const ElfFile& elf) {
  if (!is_emulator(elf)) return nullptr;
  Emulator emulator{&release_of(elf)};
  for (const ElfSegment& segment : elf.segments()) {
    if (segment.writable && segment.memory_size > emulator.data_size)
      emulator = {emulator.release, raw(segment.address), segment.memory_size};
  }
  return std::make_shared<Emulator>(emulator);
}

// escript and elixir pass their script as the first argument after -extra.
std::optional<std::string> script_of(const std::vector<std::string>& arguments) {
  const auto extra = std::ranges::find(arguments, "-extra");
  const bool runs_script = std::any_of(arguments.begin(), extra, [](const std::string& argument) {
    return argument == "escript" || argument == "start_cli";
  });
  if (!runs_script || arguments.end() - extra < 2 || extra[1].starts_with('-')) return std::nullopt;
  return std::string(base_name(extra[1]));
}

class BeamRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const auto binary = host.target().is_live ? kit::recognise<Emulator>(mapping, examine_binary) : nullptr;
    if (!binary) return nullptr;
    const Emulator emulator{binary->release, mapping.bias + binary->data, binary->data_size,
                            host.read_arguments()};
    if (auto script = script_of(emulator.arguments)) host.name_program(std::move(*script));
    return await_node(host, host.target().memory, emulator);
  }
};

}  // namespace

RuntimeTraits traits() {
  return {.kind = RuntimeKind::erlang,
          .key = "erlang",
          .label = "Erlang",
          .hue = 345,
          .make = std::make_unique<BeamRuntime>,
          .vm_name = "Erlang",
          .needs_recipe = true,
          .jit_binary = "beam.smp",
          .rules = rules,
          .source = {.trees = {{"beam.smp", "../../lib"}}, .interpreters = {"escript", "elixir"}}};
}

}  // namespace hotline::beam
