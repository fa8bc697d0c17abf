#include "binary/plt.h"

#include <elf.h>

#include <array>
#include <map>

#include "base/byte_reader.h"
#include "binary/instruction_x86_64.h"

namespace hotline {
namespace {

constexpr std::array kPltSections = {".plt", ".plt.sec", ".plt.got", ".iplt"};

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

// A stub is one of
//   [endbr64] [mov $index, %r11d] [bnd] jmp *slot(%rip)
//   endbr64; push $index                                  (the lazy half, where .plt.sec has the other)
struct Stub {
  std::optional<uint64_t> slot;
  size_t size = 16;
};

Stub read_stub(Bytes code, ElfAddress start, Bytes lazy_relocations) {
  constexpr size_t kShortSize = 8;  // Only a jump and its padding.
  DecodedInstruction each(code, 0);
  if (each.mnemonic() == ZYDIS_MNEMONIC_ENDBR64) {
    each = {code, each.end()};
    if (const auto index = each.mnemonic() == ZYDIS_MNEMONIC_PUSH ? each.immediate(0) : std::nullopt) {
      const Bytes relocation = slice(lazy_relocations, *index * sizeof(Elf64_Rela), sizeof(Elf64_Rela));
      return relocation.empty() ? Stub{} : Stub{ByteReader(relocation).read<Elf64_Rela>().r_offset};
    }
  }
  if (each.mnemonic() == ZYDIS_MNEMONIC_MOV) each = {code, each.end()};
  const auto distance = each.displacement(0, ZYDIS_REGISTER_RIP);
  if (each.mnemonic() != ZYDIS_MNEMONIC_JMP || !distance) return {};
  Stub stub{raw(start) + each.end() + *distance};
  const DecodedInstruction next(code, each.end());
  if (next.mnemonic() == ZYDIS_MNEMONIC_NOP && next.end() == kShortSize) stub.size = kShortSize;
  return stub;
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
    for (size_t offset = 0, size = 0; offset < section->bytes.size(); offset += size) {
      const Bytes code = section->bytes.subspan(offset);
      const ElfAddress start = section->address + offset;
      const Stub stub = read_stub(code, start, lazy ? lazy->bytes : Bytes{});
      size = stub.size;
      const auto target = stub.slot ? targets.find(*stub.slot) : targets.end();
      if (target == targets.end()) continue;
      entries.push_back(
          {start, start + std::min(size, code.size()), target->second.name, target->second.resolver});
    }
  }
  return entries;
}

}  // namespace hotline
