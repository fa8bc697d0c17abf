#include "runtimes/php/binary.h"

#include "runtimes/kit/recognition.h"
#include "runtimes/php/x86_64.h"

namespace hotline::php {
namespace {

constexpr uint64_t kHybridVm = 4;

Range exported_range(const ElfFile& elf, std::string_view name) {
  const auto symbol = elf.find_export(name);
  return symbol ? Range{raw(symbol->address), symbol->size} : Range{};
}

std::optional<std::string_view> constant_after(const ElfFile& elf, std::string_view prefix) {
  const ElfSection* constants = elf.section(".rodata");
  return constants != nullptr ? kit::text_after(constants->bytes, prefix) : std::nullopt;
}

std::string release_of(const ElfFile& elf) {
  return std::string(constant_after(elf, "X-Powered-By: PHP/").value_or("of no known version"));
}

std::string_view vm_kind_name(std::optional<uint64_t> kind) {
  constexpr std::string_view kNames[] = {"unknown", "call", "switch", "goto", "hybrid", "tail-call"};
  return kNames[kind && *kind < std::size(kNames) ? *kind : 0];
}

const Layout& supported_layout(const ElfFile& elf, const std::string& release) {
  const std::string name = fmt::format("PHP {} at {}", release, elf.path());
  const auto refuse = [&](std::string_view why) { kit::refuse(name, why); };
  const Layout& layout =
      kit::choose_version(kLayouts, kit::Version::parse(release), name, [](const Layout& row) {
        return kit::Version{static_cast<int>(row.version / 100), static_cast<int>(row.version % 100)};
      });
  if (constant_after(elf, fmt::format("API{},TS", layout.module_api)) ||
      !elf.find_export("executor_globals")) {
    refuse("is a thread-safe (ZTS) build, where an NTS build is needed");
  }
  // Releases before the first candidate have another number, and may have another layout.
  if (!constant_after(elf, fmt::format("API{},NTS", layout.module_api))) {
    refuse(fmt::format("lacks that version's module API, {}", layout.module_api));
  }
  const Range kind_function = exported_range(elf, "zend_vm_kind");
  const auto kind =
      returned_constant(slice(elf.bytes_at(ElfAddress{kind_function.start}), 0, kind_function.size));
  if (kind != kHybridVm) {
    refuse(fmt::format("has the {} VM, where the hybrid VM of a build by GCC is needed", vm_kind_name(kind)));
  }
  return layout;
}

}  // namespace

bool Binary::is_php(const ElfFile& elf) {
  return elf.find_export("execute_ex") && elf.find_export("sapi_module");
}

Binary::Binary(const ElfFile& elf)
    : release(release_of(elf)),
      layout(supported_layout(elf, release)),
      handlers(elf, layout.version, exported_range(elf, "execute_ex")),
      executor_globals(exported_range(elf, "executor_globals").start),
      sapi_globals(exported_range(elf, "sapi_globals").start),
      sapi_module(exported_range(elf, "sapi_module").start),
      frameless_functions(exported_range(elf, "zend_flf_functions").start),
      frameless_handlers(exported_range(elf, "zend_flf_handlers").start),
      activities{{exported_range(elf, "compile_file"), "[compiling]"},
                 {exported_range(elf, "compile_string"), "[compiling]"},
                 {exported_range(elf, "zend_gc_collect_cycles"), "[garbage collection]"}} {}

std::string Binary::unknown_handlers_message(const std::string& path) const {
  return fmt::format("PHP {} at {} has a list of VM handlers that is not known, so handlers have no names",
                     release, path);
}

}  // namespace hotline::php
