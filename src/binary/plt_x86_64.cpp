#include "binary/plt_x86_64.h"

#include <elf.h>

#include <map>

#include "base/byte_reader.h"

namespace hotline {
namespace {

// What the loader will put in each slot of the global offset table.
using SlotTargets = std::map<uint64_t, PltEntry>;

void add_slot_targets(const ElfFile& elf, const ElfSection& relocations, SlotTargets& targets) {
  const std::vector<ElfSection>& sections = elf.sections();
  const auto linked = [&](const ElfSection& section) -> const ElfSection& {
    return sections[section.link < sections.size() ? section.link : SHN_UNDEF];
  };
  const Bytes symbols = linked(relocations).bytes;
  const std::string_view names = as_text(linked(linked(relocations)).bytes);
  for (ByteReader reader(relocations.bytes); reader.remaining() >= sizeof(Elf64_Rela);) {
    const auto relocation = reader.read<Elf64_Rela>();
    const uint32_t type = ELF64_R_TYPE(relocation.r_info);
    if (type == R_X86_64_IRELATIVE) targets[relocation.r_offset].resolver = ElfAddress(relocation.r_addend);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
    const Bytes symbol =
        slice(symbols, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
    if (symbol.empty() || !names.ends_with('\0')) continue;
    const uint32_t name = ByteReader(symbol).read<Elf64_Sym>().st_name;
    if (name != 0 && name < names.size()) targets[relocation.r_offset].name = &names[name];
  }
}

// The slot of the stub at the start of `code`. A stub is one of
//   [endbr64] [mov $index, %r11d] [bnd] jmp *slot(%rip)
//   endbr64; push $index                                  (the lazy half, where .plt.sec has the other)
std::optional<uint64_t> slot_of_stub(ByteReader code, Bytes lazy_relocations) {
  const auto consume = [&](std::string_view opcode, size_t operand_size = 0) {
    if (!as_text(code.rest()).starts_with(opcode) || code.remaining() < opcode.size() + operand_size)
      return false;
    code.skip(opcode.size());
    return true;
  };
  if (consume("\xf3\x0f\x1e\xfa") && consume("\x68", 4)) {
    const Bytes relocation = slice(lazy_relocations, code.u32() * sizeof(Elf64_Rela), sizeof(Elf64_Rela));
    return relocation.empty() ? std::nullopt
                              : std::optional(ByteReader(relocation).read<Elf64_Rela>().r_offset);
  }
  if (consume("\x41\xbb", 4)) code.skip(4);
  consume("\xf2");
  if (!consume("\xff\x25", 4)) return std::nullopt;
  const auto displacement = code.read<int32_t>();
  return code.offset() + displacement;
}

}  // namespace

std::vector<PltEntry> read_plt_entries(const ElfFile& elf) {
  std::vector<PltEntry> entries;
  if (!elf.is_x86_64()) return entries;
  SlotTargets targets;
  for (const std::string_view name : {".rela.plt", ".rela.dyn", ".rela.iplt"}) {
    if (const ElfSection* section = elf.section(name)) add_slot_targets(elf, *section, targets);
  }
  const ElfSection* lazy = elf.section(".rela.plt");
  for (const std::string_view name : kPltSections) {
    const ElfSection* section = elf.section(name);
    if (section == nullptr) continue;
    // Stubs take 16 bytes, or 8 if they are only a jump and its padding.
    for (size_t offset = 0, size = 0; offset < section->bytes.size(); offset += size) {
      const Bytes code = section->bytes.subspan(offset);
      size = as_text(code).starts_with("\xff\x25") && as_text(slice(code, 6, 2)) == "\x66\x90" ? 8 : 16;
      const ElfAddress start = section->address + offset;
      const auto slot =
          slot_of_stub(ByteReader(code, std::endian::little, raw(start)), lazy ? lazy->bytes : Bytes{});
      const auto target = slot ? targets.find(*slot) : targets.end();
      if (target == targets.end()) continue;
      entries.push_back(
          {start, start + std::min(size, code.size()), target->second.name, target->second.resolver});
    }
  }
  return entries;
}

}  // namespace hotline
