#include "binary/go/linked_data.h"

#include <elf.h>

#include "base/byte_reader.h"

namespace hotline::go {

LinkedData::LinkedData(const ElfFile& elf) : elf_(elf) {
  const ElfSection* relocations = elf.is_x86_64() ? elf.section(".rela.dyn") : nullptr;
  if (relocations == nullptr) return;
  for (ByteReader reader(relocations->bytes); reader.remaining() >= sizeof(Elf64_Rela);) {
    const auto relocation = reader.read<Elf64_Rela>();
    if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_RELATIVE) continue;
    if (relocated_.empty()) {
      const Bytes place = at(relocation.r_offset);
      if (place.size() < sizeof(uint64_t) || ByteReader(place).u64() != 0) return;
      size_t room = elf.file().bytes().size();  // Segments could all claim the same bytes.
      for (const ElfSegment& segment : elf.segments()) {
        if (!segment.writable || segment.bytes.size() > room) continue;
        room -= segment.bytes.size();
        relocated_.emplace_back(raw(segment.address),
                                std::vector(segment.bytes.begin(), segment.bytes.end()));
      }
    }
    for (auto& [start, bytes] : relocated_) {
      if (!slice(bytes, relocation.r_offset - start, sizeof(uint64_t)).empty())
        std::memcpy(&bytes[relocation.r_offset - start], &relocation.r_addend, sizeof(uint64_t));
    }
  }
}

Bytes LinkedData::at(uint64_t address) const {
  for (const auto& [start, bytes] : relocated_) {
    if (address - start < bytes.size()) return Bytes(bytes).subspan(address - start);
  }
  return elf_.bytes_at(ElfAddress{address});
}

uint64_t LinkedData::word(uint64_t address) const { return ByteReader(at(address)).u64(); }

}  // namespace hotline::go
