#include "runtimes/php/binary.h"

#include "runtimes/kit/recognition.h"
#include "runtimes/php/x86_64.h"

namespace hotline::php {
namespace {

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

Bytes code_of(const ElfFile& elf, Range function) {
  return slice(elf.bytes_at(ElfAddress{function.start}), 0, function.size);
}

bool has_threads(const ElfFile& elf) { return !elf.find_export("executor_globals"); }

const Layout& supported_layout(const ElfFile& elf, const std::string& name) {
  const Layout& layout =
      kit::choose_version(kLayouts, kit::Version::parse(release_of(elf)), name, [](const Layout& row) {
        return kit::Version{static_cast<int>(row.version / 100), static_cast<int>(row.version % 100)};
      });
  // Releases before the first candidate have another number, and may have another layout.
  if (!constant_after(elf, fmt::format("API{},{}", layout.module_api, has_threads(elf) ? "TS" : "NTS")))
    kit::refuse(name, fmt::format("lacks that version's module API, {}", layout.module_api));
  return layout;
}

// The function only hands that variable to pthread_getspecific.
uint64_t find_thread_key(const ElfFile& elf, const std::string& name) {
  if (!has_threads(elf)) return 0;
  const Range getter = exported_range(elf, "tsrm_get_ls_cache");
  const std::optional<uint64_t> key = first_variable_read(code_of(elf, getter), getter.start);
  if (!key) kit::refuse(name, "does not find its threads' state as that version's source does");
  return *key;
}

// From 8.5 the call VM passes the opline from handler to handler, wherever the compiler sees fit to keep it.
bool has_hybrid_vm(const ElfFile& elf, const Layout& layout, const std::string& name) {
  constexpr std::string_view kNames[] = {"unknown", "call", "switch", "goto", "hybrid", "tail-call"};
  const uint64_t number = returned_constant(code_of(elf, exported_range(elf, "zend_vm_kind"))).value_or(0);
  const std::string_view kind = kNames[number < std::size(kNames) ? number : 0];
  if (kind != "hybrid" && (kind != "call" || layout.version >= 805))
    kit::refuse(name, fmt::format("has the {} VM, where the hybrid VM of a build by GCC is needed", kind));
  return kind == "hybrid";
}

}  // namespace

bool Binary::is_php(const ElfFile& elf) {
  return elf.find_export("execute_ex") && elf.find_export("sapi_module");
}

Binary::Binary(const ElfFile& elf)
    : name(fmt::format("PHP {} at {}", release_of(elf), elf.path())),
      layout(supported_layout(elf, name)),
      thread_key(find_thread_key(elf, name)),
      is_hybrid(has_hybrid_vm(elf, layout, name)),
      handlers(elf, layout.version, exported_range(elf, "execute_ex"), is_hybrid),
      activities{{exported_range(elf, "compile_file"), "[compiling]"},
                 {exported_range(elf, "compile_string"), "[compiling]"},
                 {exported_range(elf, "zend_gc_collect_cycles"), "[garbage collection]"}},
      allocator(Allocator::find(elf)) {}

void Binary::refuse(std::string_view why) const { kit::refuse(name, why); }

std::string Binary::unknown_handlers_message() const {
  return name + " has a list of VM handlers that is not known, so handlers have no names";
}

}  // namespace hotline::php
