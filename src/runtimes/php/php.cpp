#include "runtimes/php/php.h"

#include "runtimes/kit/recognition.h"
#include "runtimes/php/php_process.h"

namespace hotline::php {
namespace {

class PhpRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const auto shared = kit::recognise<Shared>(mapping, [](const ElfFile& elf) {
      return Binary::is_php(elf) ? std::make_shared<Shared>(elf) : nullptr;
    });
    return shared ? make_process(host, mapping, shared) : nullptr;
  }

  std::optional<std::vector<CodeRange>> code_map(const ElfFile& elf) const override {
    if (!Binary::is_php(elf)) return std::nullopt;
    const Binary binary(elf);
    if (binary.handlers.empty()) fail("{}", binary.unknown_handlers_message());
    return binary.handlers.code_map(0);
  }
};

}  // namespace

RuntimeTraits traits() {
  return {.kind = RuntimeKind::php,
          .key = "php",
          .label = "PHP",
          .hue = 252,
          .make = std::make_unique<PhpRuntime>,
          .vm_name = "PHP",
          .needs_recipe = true,
          .rules = rules,
          .source = {.interpreters = {"php"}},
          .heap = {HeapTraits::Kind::measured, "php(-cgi|-fpm)?[0-9.]*"}};
}

}  // namespace hotline::php
