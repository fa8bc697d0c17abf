#include "runtimes/hotspot/hotspot.h"

#include "base/text.h"
#include "runtimes/hotspot/jvm.h"
#include "runtimes/kit/start_up.h"

namespace hotline::hotspot {
namespace {

// What is learned from the first process that runs a libjvm.so.
struct LibraryFacts {
  Field started;
  std::shared_ptr<const Layout> layout;
};

// Null while the process has loaded libjvm.so, but has yet to start the JVM in it.
std::unique_ptr<RuntimeProcess> find_jvm(RuntimeHost& host, const Mapping& libjvm, bool is_overdue) {
  const auto facts = libjvm.image->facts<LibraryFacts>(std::make_shared<LibraryFacts>);
  const Memory& live = host.target().memory;
  if (!libjvm.image->elf) fail("{}", libjvm.image->why_missing);
  if (!live.read<uint8_t>(libjvm.start)) {
    // Of a JVM's child between its fork and its exec there is nothing to say.
    if (facts->layout && host.target().start_time != 0) return nullptr;
    fail("its memory cannot be read; it has ended, or `hotline doctor -p {}` says why", host.target().pid);
  }
  const ElfFile& elf = *libjvm.image->elf;
  if (!facts->started) {
    // Until the library's constructors have run, its tables lack rows.
    const VmStructs tables(elf, libjvm.bias, VmMemory(live));
    facts->started =
        is_overdue ? tables.variable({kCallStubReturn}) : tables.find_variable({kCallStubReturn});
  }
  if (!facts->started || live.read<Address>(libjvm.bias + facts->started.offset).value_or(0) == 0)
    return nullptr;
  if (!facts->layout) {
    const VmMemory memory(live);
    const VmStructs tables(elf, libjvm.bias, memory);
    facts->layout = std::make_shared<Layout>(tables, elf, release_of(tables, libjvm.bias, memory));
  }
  return std::make_unique<Jvm>(host, live, facts->layout, libjvm);
}

constexpr std::string_view kLibrary = "libjvm.so";

class HotSpotRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    if (!mapping.image || !host.target().is_live || !base_name(mapping.path).starts_with(kLibrary))
      return nullptr;
    return kit::await_start(host, {.looks = {host.now(), 2 * kSecond, 0},
                                   .attempt = std::bind_front(find_jvm, std::ref(host), mapping),
                                   .refusal = [path = mapping.path](std::string_view why) {
                                     return fmt::format("no Java frames for the JVM in {}: {}", path, why);
                                   }});
  }
};

}  // namespace

RuntimeTraits traits() {
  return {.kind = RuntimeKind::java,
          .key = "java",
          .label = "Java",
          .hue = 140,
          .make = std::make_unique<HotSpotRuntime>,
          .vm_name = "JVM",
          .jit_binary = kLibrary,
          .rules = rules,
          .may_lack_lines = true,
          .source = {.lies_in_packages = true,
                     .folders = {"src", "src/main/java", "src/test/java"},
                     // JDK 8 keeps the library in jre/lib/amd64/server.
                     .trees = {{kLibrary, "../src.zip"}, {kLibrary, "../../../../src.zip"}}},
          .heap = {HeapTraits::Kind::measured, "java|libjli.so|jspawnhelper", /*explains_collector=*/true}};
}

}  // namespace hotline::hotspot
