#include "runtimes/go/go.h"

#include "binary/go/names.h"
#include "runtimes/go/walker.h"
#include "runtimes/kit/recognition.h"
#include "runtimes/kit/start_up.h"

namespace hotline::go {
namespace {

class GoProcess final : public RuntimeProcess {
 public:
  GoProcess(const std::shared_ptr<Binary>& binary, const Mapping& mapping, int64_t storage)
      : layout_(binary->layout()), running_(storage), walker_(binary, mapping) {}

  Recipe recipe() const { return Thread::recipe(layout_, running_); }

  bool can_wait() const override { return true; }
  void begin(Walk& walk) override {
    walker_.begin(walk, Thread::read(layout_, running_, walk.snapshot(), walk.memory()));
  }
  Step step(Walk& walk) override { return walker_.step(walk); }
  void finish(Walk& walk) override { walker_.finish(walk); }

 private:
  Layout layout_;
  kit::ThreadLocal running_;
  Walker walker_;
};

// Only a library is waited for: the loader gives it its thread-local storage.
std::unique_ptr<RuntimeProcess> start(RuntimeHost& host, const std::shared_ptr<Binary>& binary,
                                      const Mapping& mapping) {
  auto [offset, slot] = binary->storage();
  if (slot) offset = host.target().memory.read<int64_t>(mapping.from_elf(*slot)).value_or(0);
  if (offset >= 0) throw kit::BadStructure("its thread-local storage was never set up");
  auto process = std::make_unique<GoProcess>(binary, mapping, offset);
  host.set_recipe(process->recipe());
  return process;
}

class GoRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const auto binary = kit::recognise<Binary>(mapping, Binary::examine);
    if (!binary) return nullptr;
    if (!binary->caution().empty()) host.note(binary->caution());
    if (!host.target().is_live) return std::make_unique<GoProcess>(binary, mapping, 0);
    return kit::await_start(
        host,
        {.looks = kit::Looks(host.now(), 5 * kSecond, 100 * kMillisecond),
         .attempt = [&host, binary, mapping](bool /*is_overdue*/) { return start(host, binary, mapping); },
         .refusal = [binary](std::string_view why) { return binary->refusal(why); }});
  }
};

}  // namespace

RuntimeTraits traits() {
  return {.kind = kRuntimeKind,
          .key = "go",
          .label = "Go",
          .hue = 300,
          .make = std::make_unique<GoRuntime>,
          .vm_name = "Go",
          .needs_recipe = true,
          .rules = rules,
          .source = {.places = places_of},
          .heap = {HeapTraits::Kind::unmeasured}};
}

}  // namespace hotline::go
