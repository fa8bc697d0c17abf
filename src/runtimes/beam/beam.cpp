#include "runtimes/beam/beam.h"

#include "runtimes/beam/node.h"
#include "runtimes/kit/recognition.h"

namespace hotline::beam {
namespace {

// With an ELF address.
std::shared_ptr<Emulator> examine_binary(const ElfFile& elf) {
  if (!is_emulator(elf)) return nullptr;
  Emulator emulator{&release_of(elf)};
  for (const ElfSegment& segment : elf.segments()) {
    if (segment.writable && segment.memory_size > emulator.data_size)
      emulator = {emulator.release, raw(segment.address), segment.memory_size};
  }
  return std::make_shared<Emulator>(emulator);
}

class BeamRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const auto binary = host.target().is_live ? kit::recognise<Emulator>(mapping, examine_binary) : nullptr;
    if (!binary) return nullptr;
    return await_node(host, host.target().memory,
                      {binary->release, mapping.bias + binary->data, binary->data_size});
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
          .source = {.trees = {{"beam.smp", "../../lib"}}, .interpreters = {"escript", "elixir"}},
          .heap = {HeapTraits::Kind::measured,
                   "erl(c|exec|_child_setup)?|inet_gethost|epmd|escript|elixir|iex|mix|rebar3",
                   /*explains_collector=*/true}};
}

}  // namespace hotline::beam
