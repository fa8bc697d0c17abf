#include "binary/elf_file.h"

#include <absl/strings/escaping.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/c_string.h"
#include "base/error.h"

namespace hotline {
namespace {

constexpr size_t kMaxElfHeaders = 1 << 20;

std::vector<ElfSegment> read_segments(Elf* elf, Bytes file) {
  std::vector<ElfSegment> segments;
  size_t count = 0;
  if (elf_getphdrnum(elf, &count) != 0) return segments;
  for (size_t i = 0; i < std::min(count, kMaxElfHeaders); ++i) {
    GElf_Phdr header;
    if (gelf_getphdr(elf, static_cast<int>(i), &header) == nullptr || header.p_type != PT_LOAD) continue;
    segments.push_back({.address = ElfAddress{header.p_vaddr},
                        .memory_size = header.p_memsz,
                        .offset = FileOffset{header.p_offset},
                        .bytes = slice(file, header.p_offset, header.p_filesz),
                        .executable = (header.p_flags & PF_X) != 0,
                        .writable = (header.p_flags & PF_W) != 0});
  }
  return segments;
}

std::vector<ElfSection> read_sections(Elf* elf, Bytes file) {
  std::vector<ElfSection> sections;
  size_t count = 0;
  size_t names_index = 0;
  GElf_Shdr header;
  if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names_index) != 0 ||
      gelf_getshdr(elf_getscn(elf, names_index), &header) == nullptr) {
    return sections;
  }
  const Bytes names = slice(file, header.sh_offset, header.sh_size);
  for (size_t i = 0; i < std::min(count, kMaxElfHeaders) && gelf_getshdr(elf_getscn(elf, i), &header); ++i) {
    sections.push_back(
        {.name = c_string_in(names, header.sh_name),
         .type = header.sh_type,
         .flags = header.sh_flags,
         .link = header.sh_link,
         .address = ElfAddress{header.sh_addr},
         .size = header.sh_size,
         .bytes = header.sh_type == SHT_NOBITS ? Bytes{} : slice(file, header.sh_offset, header.sh_size)});
  }
  return sections;
}

}  // namespace

void ElfCloser::operator()(Elf* elf) const { elf_end(elf); }

bool is_elf(Bytes bytes) { return as_text(bytes).starts_with(ELFMAG); }

std::shared_ptr<const ElfFile> ElfFile::open(const std::string& path) {
  return std::make_shared<ElfFile>(MappedFile::open(path), path);
}

ElfFile::ElfFile(MappedFile file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
  if (!is_elf(file_.bytes())) fail("{} is not an ELF file", path_);
  const ElfHandle elf = new_handle();
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) {
    fail("{} is cut short or damaged: its ELF header cannot be read; copy or build it again", path_);
  }
  is_64_bit_ = header.e_ident[EI_CLASS] == ELFCLASS64;
  is_x86_64_ = is_64_bit_ && header.e_machine == EM_X86_64;
  entry_point_ = ElfAddress{header.e_entry};
  segments_ = read_segments(elf.get(), file_.bytes());
  sections_ = read_sections(elf.get(), file_.bytes());
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf.get(), &id); size > 0) {
    build_id_ = absl::BytesToHexString({static_cast<const char*>(id), static_cast<size_t>(size)});
  }
}

ElfHandle ElfFile::new_handle() const {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  return ElfHandle(elf_memory(const_cast<char*>(as_text(file_.bytes()).data()), file_.bytes().size()));
}

void ElfFile::check_whole() const {
  const auto damaged = [&](std::string_view part) {
    fail("{} is cut short or damaged: its {} cannot be read; copy or build it again", path_, part);
  };
  GElf_Ehdr header{};
  gelf_getehdr(new_handle().get(), &header);
  if (header.e_shoff != 0 && (sections_.empty() || sections_.size() < header.e_shnum))
    damaged("section headers");
  for (const ElfSection& section : sections_) {
    if (section.type == SHT_NULL || section.type == SHT_NOBITS) continue;
    if (section.name.empty()) damaged("section names");
    if (section.bytes.size() != section.size) damaged(fmt::format("section {}", section.name));
  }
  if (header.e_type != ET_REL && segments_.empty()) damaged("program headers");
  // A debug file keeps the program headers of its binary, without their bytes.
  if (!sections_.empty()) return;
  for (const ElfSegment& segment : segments_) {
    if (segment.executable && segment.bytes.empty()) damaged("code");
  }
}

const ElfSection* ElfFile::section(std::string_view name) const {
  const auto found = std::find_if(sections_.begin(), sections_.end(),
                                  [&](const ElfSection& section) { return section.name == name; });
  return found == sections_.end() ? nullptr : &*found;
}

std::optional<ElfAddress> ElfFile::code_address(FileOffset offset) const {
  // A mapping starts at a page boundary, and lld lets segments share a page: prefer the code's segment.
  for (const bool executable : {true, false}) {
    for (const ElfSegment& segment : segments_) {
      const uint64_t start = raw(segment.offset);
      if (segment.executable == executable && raw(offset) >= (start & ~(kPageSize - 1)) &&
          raw(offset) < start + segment.memory_size) {
        return segment.address + (raw(offset) - start);
      }
    }
  }
  return std::nullopt;
}

Bytes ElfFile::bytes_at(ElfAddress address) const {
  for (const ElfSegment& segment : segments_) {
    if (address - segment.address < segment.bytes.size())
      return segment.bytes.subspan(address - segment.address);
  }
  return {};
}

std::optional<ElfSymbol> ElfFile::find_export(std::string_view name) const {
  return find_in_table(SHT_DYNSYM, name);
}

std::optional<ElfSymbol> ElfFile::find_symbol(std::string_view name) const {
  const auto exported = find_export(name);
  return exported ? exported : find_in_table(SHT_SYMTAB, name);
}

std::optional<ElfSymbol> ElfFile::find_in_table(uint32_t section_type, std::string_view name) const {
  for (const ElfSection& table : sections_) {
    if (!is_x86_64_ || table.type != section_type || table.link >= sections_.size()) continue;
    const Bytes names = sections_[table.link].bytes;
    for (ByteReader reader(table.bytes); reader.remaining() >= sizeof(Elf64_Sym);) {
      const auto symbol = reader.read<Elf64_Sym>();
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view text = as_text(slice(names, symbol.st_name, name.size() + 1));
      if (text.starts_with(name) && text.ends_with('\0'))
        return ElfSymbol{ElfAddress{symbol.st_value}, symbol.st_size};
    }
  }
  return std::nullopt;
}

}  // namespace hotline
