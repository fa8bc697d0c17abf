#include "runtimes/ruby/binary.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/c_string.h"
#include "binary/unwind_index.h"

namespace hotline::ruby {
namespace {

Bytes exported_bytes(const ElfFile& elf, std::string_view name) {
  const Range range = exported(elf, name);
  return slice(elf.bytes_at(ElfAddress{range.start}), 0, range.size);
}

std::string_view release_of(const ElfFile& elf) { return c_string_in(exported_bytes(elf, "ruby_version")); }

// Ruby exports these tables for debuggers: tool/ruby_vm/views/_insn_name_info.erb.
std::vector<std::string_view> opcode_texts(const ElfFile& elf, std::string_view table) {
  const Bytes texts = exported_bytes(elf, fmt::format("rb_vm_insn_{}_base", table));
  std::vector<std::string_view> found;
  for (ByteReader offsets(exported_bytes(elf, fmt::format("rb_vm_insn_{}_offset", table)));
       offsets.remaining() >= sizeof(uint16_t);) {
    found.push_back(c_string_in(texts, offsets.read<uint16_t>()));
  }
  return found;
}

}  // namespace

Range exported(const ElfFile& elf, std::string_view name) {
  const auto symbol = elf.find_export(name);
  return symbol ? Range{raw(symbol->address), symbol->size} : Range{};
}

Range function_around(const ElfFile& elf, Address address) {
  const auto bounds = unwind_entry_bounds(elf, ElfAddress{address});
  return bounds ? Range{raw(bounds->address), bounds->size} : Range{};
}

bool Binary::is_ruby(const ElfFile& elf) {
  return elf.find_export("ruby_version") && elf.find_export("rb_during_gc");
}

Binary::Binary(const ElfFile& elf)
    : name(fmt::format("Ruby {} at {}", release_of(elf), elf.path())),
      layout(kit::choose_version(kLayouts, kit::Version::parse(release_of(elf)), name)),
      version_address(exported(elf, "ruby_version").start) {
  constexpr size_t kMostOpcodes = 1024;
  if (!elf.is_x86_64()) kit::refuse(name, "is not for x86-64");
  const std::vector<std::string_view> names = opcode_texts(elf, "name");
  const std::vector<std::string_view> operands = opcode_texts(elf, "op");
  if (names.empty() || names.size() > kMostOpcodes || names.size() != operands.size())
    kit::refuse(name, "does not export the names of its instructions");
  for (size_t number = 0; number < names.size(); ++number) {
    std::string_view plain = names[number];
    if (plain.starts_with("trace_") || plain.starts_with("zjit_")) plain.remove_prefix(plain.find('_') + 1);
    const size_t plain_number = std::min<size_t>(std::ranges::find(names, plain) - names.begin(), number);
    opcodes.push_back(
        {std::string(plain), std::string(operands[number]), static_cast<uint16_t>(plain_number)});
  }
  for (const char* function : {"rb_parser_compile_file_path", "rb_parser_compile_string_path",
                               "rb_iseq_new_with_opt", "rb_iseq_compile_node"}) {
    compilers.push_back(exported(elf, function));
  }
  // Most builds do not export these.
  for (const char* function : {"rb_yjit_iseq_gen_entry_point", "rb_zjit_iseq_gen_entry_point"}) {
    if (const auto symbol = elf.find_symbol(function))
      jit_compilers.push_back({raw(symbol->address), symbol->size});
  }
}

}  // namespace hotline::ruby
