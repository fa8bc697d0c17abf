#include "runtimes/beam/beam.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "runtimes/beam/node.h"

namespace hotline::beam {
namespace {

// What we know of one emulator binary.
struct EmulatorFacts {
  const Release* release = nullptr;
  std::string why_unreadable;  // If there is no release.
  ElfSegment data;
};

std::shared_ptr<const EmulatorFacts> examine_binary(const ElfFile& elf) {
  if (!is_emulator(elf)) return nullptr;
  EmulatorFacts facts;
  for (const ElfSegment& segment : elf.segments()) {
    if (segment.writable && segment.memory_size > facts.data.memory_size) facts.data = segment;
  }
  try {
    facts.release = &release_of(elf);
  } catch (const Error& error) {
    facts.why_unreadable = error.what();
  }
  return std::make_shared<EmulatorFacts>(std::move(facts));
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
    const Target& target = host.target();
    if (!target.is_live || !mapping.image || !mapping.image->elf) return nullptr;
    const auto facts =
        mapping.image->facts<const EmulatorFacts>([&] { return examine_binary(*mapping.image->elf); });
    if (!facts) return nullptr;
    if (facts->release == nullptr) throw Error(facts->why_unreadable);
    if (auto script = script_of(host.read_arguments())) host.name_program(std::move(*script));
    const Address data = mapping.from_elf(facts->data.address);
    return std::make_unique<Node>(host, target.memory, *facts->release, data, facts->data.memory_size);
  }
};

}  // namespace
}  // namespace hotline::beam

namespace hotline {

std::unique_ptr<Runtime> make_beam_runtime() { return std::make_unique<beam::BeamRuntime>(); }

}  // namespace hotline
