#include "formats/codexl/block.h"

#include <elf.h>

#include "binary/elf_file.h"
#include "formats/codexl/log.h"
#include "formats/codexl/tables.h"
#include "formats/common/imported.h"

namespace hotline::codexl {
namespace {

constexpr size_t kMaxBlockSize = size_t{64} << 20;

constexpr uint32_t kPeHeaderOffset = 0xc0;
constexpr uint32_t kPeOptionalHeaderOffset = kPeHeaderOffset + 24;
constexpr uint32_t kPeImageBase = 0x10000000;
constexpr uint32_t kPeAlignment = 0x100;
enum PeLayout : uint16_t { kLinesOnly = 3, kWithInlineData = 4 };
enum PePart : uint32_t { kAddressPart = 0xaa, kMethodPart = 0xbb, kStringPart = 0xcc };

ByteReader reader_at(Bytes file, uint64_t offset) {
  ByteReader reader(file);
  reader.skip(offset);
  return reader;
}

// A compiler's object file has no entry point.
bool is_elf_block(Bytes bytes) {
  if (!is_elf(bytes) || bytes.size() < sizeof(Elf64_Ehdr)) return false;
  const auto header = ByteReader(bytes).read<Elf64_Ehdr>();
  return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_type == ET_REL && header.e_entry != 0;
}

void read_elf_block(Bytes bytes, Block& block) {
  const ElfFile elf(MappedFile::from_bytes(std::string(as_text(bytes))), "the file");
  block.address = raw(elf.entry_point());
  const ElfSection* code = elf.section(".text");
  if (code == nullptr) fail("its section headers are missing or name no code");
  block.size = code->size;
  const auto table = [&](std::string_view name) {
    const ElfSection* section = elf.section(name);
    if (section == nullptr || section->bytes.empty()) return ByteReader({});
    return ByteReader(section->bytes, std::endian::little, section->bytes.data() - elf.file().bytes().data());
  };
  read_tables({table(".pc2bc"), table(".bc2src"), table(".stringtable")}, block);
  elf.check_whole();
}

// No linker puts the header there and aligns so finely.
bool is_pe_block(Bytes bytes) try {
  return as_text(bytes).starts_with("MZ") && reader_at(bytes, 0x3c).u32() == kPeHeaderOffset &&
         as_text(slice(bytes, kPeHeaderOffset, 2)) == "PE" &&
         reader_at(bytes, kPeOptionalHeaderOffset + 32).u32() == kPeAlignment;
} catch (const EndOfData&) {
  return false;
}

void read_pe_lines(ByteReader& section, Block& block) {
  const auto name = [&] { return from_wide(section.take(section.u32()), 2); };
  Method& method = block.methods[0];
  method.source_file = name();
  method.class_name = name();
  method.name = name();
  block.address = section.u64();
  std::multimap<uint32_t, uint32_t> lines;
  for (uint32_t count = section.u32(); count > 0; --count) {
    const uint32_t offset = section.u32();
    lines.emplace(offset >= kPeImageBase ? offset - kPeImageBase : offset,
                  section.u32());  // Old agents add it.
  }
  for (const auto& [offset, line] : lines) append_entry({offset, {{.line = line}}}, block);
}

void read_pe_parts(ByteReader& section, Block& block) {
  block.address = section.u64();
  Tables tables;
  for (uint32_t count = section.u32(); count > 0; --count) {
    ByteReader part = section.sub_reader(section.u32());
    const uint32_t type = part.u32();
    if (type == kAddressPart) tables.addresses = part;
    if (type == kMethodPart) tables.methods = part;
    if (type == kStringPart) tables.strings = part;
  }
  read_tables(tables, block);
}

struct PeSection {
  std::array<char, 8> name;
  uint32_t virtual_size, virtual_address, file_size, file_offset;
  std::array<uint32_t, 4> unused;
};

void read_pe_block(Bytes bytes, Block& block, uint64_t& offset) {
  const uint16_t layout = reader_at(bytes, kPeOptionalHeaderOffset + 44).u16();
  ByteReader headers =
      reader_at(bytes, kPeOptionalHeaderOffset + reader_at(bytes, kPeHeaderOffset + 20).u16());
  std::optional<PeSection> java;
  for (uint16_t count = reader_at(bytes, kPeHeaderOffset + 6).u16(); count > 0; --count) {
    offset = headers.offset();
    const auto section = headers.read<PeSection>();
    const std::string_view name(section.name.data(), strnlen(section.name.data(), section.name.size()));
    if (name == ".text") block.size = section.virtual_size;
    if (name == ".JVASRC" || name == ".data") java = section;
    if (name == ".CAIL")
      fail("it is from CodeXL's .NET agent, and Hotline reads only those of the Java agent");
  }
  if (!java) return;
  offset = java->file_offset;
  ByteReader rest = reader_at(bytes, offset);
  ByteReader section = rest.sub_reader(std::min<size_t>(java->file_size, rest.remaining()));
  if (layout != kLinesOnly && layout != kWithInlineData)
    fail("it has layout {}, and Hotline reads 3 and 4", layout);
  layout == kLinesOnly ? read_pe_lines(section, block) : read_pe_parts(section, block);
}

}  // namespace

std::optional<MethodId> Block::outermost_method() const {
  if (!entries.empty()) return entries.front().frames.back().method;
  return methods.size() == 1 ? std::optional(methods.begin()->first) : std::nullopt;
}

bool is_block(Bytes bytes) { return is_elf_block(bytes) || is_pe_block(bytes); }

Block parse_block(Bytes bytes) {
  Block block;
  uint64_t offset = 0;
  try {
    if (bytes.size() > kMaxBlockSize) fail("a block of code is limited to {} MiB", kMaxBlockSize >> 20);
    if (is_pe_block(bytes)) {
      read_pe_block(bytes, block, offset);
    } else if (is_elf_block(bytes)) {
      offset = std::min(ByteReader(bytes).read<Elf64_Ehdr>().e_shoff, bytes.size());
      read_elf_block(bytes, block);
    } else {
      fail("it is no .jnc file");
    }
  } catch (const Error& error) {
    block.damage = damage_at(offset, error.what());
  }
  return block;
}

}  // namespace hotline::codexl
