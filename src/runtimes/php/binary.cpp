#include "runtimes/php/binary.h"

#include <algorithm>

#include "base/c_string.h"
#include "base/error.h"
#include "runtimes/php/x86_64.h"

namespace hotline::php {
namespace {

constexpr uint64_t kHybridVm = 4;

Range exported_range(const ElfFile& elf, std::string_view name) {
  const auto symbol = elf.find_export(name);
  return symbol ? Range{raw(symbol->address), symbol->size} : Range{};
}

// The rest of the first constant string that starts with `prefix`.
std::optional<std::string_view> constant_after(const ElfFile& elf, std::string_view prefix) {
  constexpr size_t kLongest = 64;
  const ElfSection* constants = elf.section(".rodata");
  if (constants == nullptr || constants->bytes.empty()) return std::nullopt;
  const auto* found = static_cast<const uint8_t*>(
      memmem(constants->bytes.data(), constants->bytes.size(), prefix.data(), prefix.size()));
  if (found == nullptr) return std::nullopt;
  return c_string_in(constants->bytes, found - constants->bytes.data() + prefix.size()).substr(0, kLongest);
}

std::string release_of(const ElfFile& elf) {
  return std::string(constant_after(elf, "X-Powered-By: PHP/").value_or("of no known version"));
}

std::string_view vm_kind_name(std::optional<uint64_t> kind) {
  constexpr std::string_view kNames[] = {"unknown", "call", "switch", "goto", "hybrid", "tail-call"};
  return kNames[kind && *kind < std::size(kNames) ? *kind : 0];
}

const Layout& supported_layout(const ElfFile& elf, const std::string& release) {
  const auto refuse = [&](std::string_view why) {
    fail("PHP {} at {} {}, so only its native frames can be shown", release, elf.path(), why);
  };
  const auto* layout = std::find_if(std::begin(kLayouts), std::end(kLayouts), [&](const Layout& each) {
    return release.starts_with(fmt::format("{}.{}.", each.version / 100, each.version % 100));
  });
  if (layout == std::end(kLayouts)) {
    const uint32_t first = kLayouts[0].version;
    const uint32_t last = layout[-1].version;
    refuse(fmt::format("is not among the supported versions, {}.{} to {}.{}", first / 100, first % 100,
                       last / 100, last % 100));
  }
  if (constant_after(elf, fmt::format("API{},TS", layout->module_api)) ||
      !elf.find_export("executor_globals")) {
    refuse("is a thread-safe (ZTS) build, where an NTS build is needed");
  }
  // Releases before the first candidate have another number, and may have another layout.
  if (!constant_after(elf, fmt::format("API{},NTS", layout->module_api))) {
    refuse(fmt::format("lacks that version's module API, {}", layout->module_api));
  }
  const Range kind_function = exported_range(elf, "zend_vm_kind");
  const auto kind =
      returned_constant(slice(elf.bytes_at(ElfAddress{kind_function.start}), 0, kind_function.size));
  if (kind != kHybridVm) {
    refuse(fmt::format("has the {} VM, where the hybrid VM of a build by GCC is needed", vm_kind_name(kind)));
  }
  return *layout;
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
      activities{{exported_range(elf, "compile_file"), "[compiling]"},
                 {exported_range(elf, "compile_string"), "[compiling]"},
                 {exported_range(elf, "zend_gc_collect_cycles"), "[garbage collection]"}} {}

std::string Binary::unknown_handlers_message(const std::string& path) const {
  return fmt::format("PHP {} at {} has a list of VM handlers that is not known, so handlers have no names",
                     release, path);
}

}  // namespace hotline::php
