#include "runtimes/php/php.h"

#include "runtimes/kit/recognition.h"
#include "runtimes/php/php_process.h"

namespace hotline {
namespace {

class PhpRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    const auto shared = kit::recognise<php::Shared>(mapping, [](const ElfFile& elf) {
      return php::Binary::is_php(elf) ? std::make_shared<php::Shared>(elf) : nullptr;
    });
    return shared ? php::make_process(host, mapping, shared) : nullptr;
  }

  std::optional<std::vector<CodeRange>> code_map(const ElfFile& elf) const override {
    if (!php::Binary::is_php(elf)) return std::nullopt;
    const php::Binary binary(elf);
    if (binary.handlers.empty()) fail("{}", binary.unknown_handlers_message(elf.path()));
    return binary.handlers.code_map(0);
  }
};

}  // namespace

std::unique_ptr<Runtime> make_php_runtime() { return std::make_unique<PhpRuntime>(); }

}  // namespace hotline
