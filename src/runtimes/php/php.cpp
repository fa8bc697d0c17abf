#include "runtimes/php/php.h"

#include "base/error.h"
#include "runtimes/php/php_process.h"

namespace hotline {
namespace {

// A refusal is kept too, since a server starts its workers by the thousand.
struct PhpRecognition {
  std::shared_ptr<php::Shared> shared;
  std::string refusal;
};

std::shared_ptr<PhpRecognition> recognise_php(const Image& image) try {
  if (!image.elf || !php::Binary::is_php(*image.elf)) return nullptr;
  return std::make_shared<PhpRecognition>(PhpRecognition{std::make_shared<php::Shared>(*image.elf)});
} catch (const Error& refusal) {
  return std::make_shared<PhpRecognition>(PhpRecognition{.refusal = refusal.what()});
}

class PhpRuntime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    if (!mapping.image) return nullptr;
    const auto recognition =
        mapping.image->facts<PhpRecognition>([&] { return recognise_php(*mapping.image); });
    if (!recognition) return nullptr;
    if (!recognition->shared) throw Error(recognition->refusal);
    return php::make_process(host, mapping, recognition->shared);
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
