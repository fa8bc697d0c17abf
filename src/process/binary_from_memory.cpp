#include "process/binary_from_memory.h"

#include <elf.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "process/procfs.h"

namespace hotline {
namespace {

template <typename T>
T read_at(const std::string& file, uint64_t offset) {
  return ByteReader(slice(as_bytes(file), offset, sizeof(T))).read<T>();
}

template <typename T>
void write_at(std::string& file, uint64_t offset, const T& value) {
  file.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
}

// Section headers are not loaded, so these are made from the program headers and the dynamic section.
class SectionMaker {
 public:
  // Throws EndOfData, as do the others.
  SectionMaker(std::string& file, const Memory& memory, const Mapping& code) : file_(file), memory_(memory) {
    const auto header = read_at<Elf64_Ehdr>(file, 0);
    for (size_t i = 0; i < header.e_phnum; ++i) {
      const Elf64_Phdr& segment =
          segments_.emplace_back(read_at<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr)));
      if (is_code(segment) &&
          raw(code.file_offset) - (segment.p_offset & ~(kPageSize - 1)) < segment.p_filesz)
        bias_ = code.start - raw(code.file_offset) + segment.p_offset - segment.p_vaddr;
    }
  }

  void add_to_file() {
    for (const Elf64_Phdr& segment : segments_) {
      if (sections_.size() > kMostSections || (!is_code(segment) && segment.p_type != PT_NOTE)) continue;
      sections_.push_back({.sh_type = is_code(segment) ? uint32_t{SHT_PROGBITS} : uint32_t{SHT_NOTE},
                           .sh_flags = SHF_ALLOC | (is_code(segment) ? SHF_EXECINSTR : 0U),
                           .sh_addr = segment.p_vaddr,
                           .sh_offset = segment.p_offset,
                           .sh_size = segment.p_filesz,
                           .sh_addralign = segment.p_align});
    }
    add_symbols();
    auto header = read_at<Elf64_Ehdr>(file_, 0);
    header.e_shoff = file_.size();
    header.e_shnum = sections_.size();
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shstrndx = sections_.back().sh_link;  // Its first string is empty, and names them all.
    write_at(file_, 0, header);
    for (const Elf64_Shdr& section : sections_) write_at(file_, file_.size(), section);
  }

 private:
  static constexpr size_t kMostSections = 64;
  static constexpr size_t kMostTags = 1024;

  static bool is_code(const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
  }

  // glibc has added the bias to the dynamic section's addresses, and musl has not.
  uint64_t offset_of(Address address) const {
    if (address >= bias_) address -= bias_;
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
        return address - segment.p_vaddr + segment.p_offset;
    }
    return UINT64_MAX;
  }

  std::map<int64_t, uint64_t> read_tags() const {
    std::map<int64_t, uint64_t> tags;
    const auto dynamic = std::ranges::find(segments_, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    for (size_t i = 0; dynamic != segments_.end() && i < kMostTags; ++i) {
      const auto entry = memory_.read<Elf64_Dyn>(bias_ + dynamic->p_vaddr + i * sizeof(Elf64_Dyn));
      if (!entry || entry->d_tag == DT_NULL) break;
      tags[entry->d_tag] = entry->d_un.d_val;
    }
    return tags;
  }

  void add_symbols() {
    std::map<int64_t, uint64_t> tags = read_tags();
    // Nothing gives the table's size, but linkers put one of the other tables right after it.
    const uint64_t start = offset_of(tags[DT_SYMTAB]);
    uint64_t end = UINT64_MAX;
    for (const int64_t tag :
         {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_RELA, DT_JMPREL}) {
      if (offset_of(tags[tag]) > start) end = std::min(end, offset_of(tags[tag]));
    }
    if (start == 0 || end > file_.size()) fail("no symbols");
    end -= (end - start) % sizeof(Elf64_Sym);
    for (uint64_t offset = start; offset < end; offset += sizeof(Elf64_Sym)) {
      auto symbol = read_at<Elf64_Sym>(file_, offset);
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const auto home = std::ranges::find_if(
          sections_, [&](const Elf64_Shdr& each) { return symbol.st_value - each.sh_addr < each.sh_size; });
      symbol.st_shndx = home != sections_.end() ? home - sections_.begin() : SHN_ABS;
      write_at(file_, offset, symbol);
    }
    sections_.push_back(
        {.sh_type = SHT_STRTAB, .sh_offset = offset_of(tags[DT_STRTAB]), .sh_size = tags[DT_STRSZ]});
    sections_.push_back({.sh_type = SHT_DYNSYM,
                         .sh_offset = start,
                         .sh_size = end - start,
                         .sh_link = static_cast<uint32_t>(sections_.size() - 1),
                         .sh_addralign = alignof(Elf64_Sym),
                         .sh_entsize = sizeof(Elf64_Sym)});
  }

  std::string& file_;
  const Memory& memory_;
  std::vector<Elf64_Phdr> segments_;
  uint64_t bias_ = 0;
  std::vector<Elf64_Shdr> sections_{1};
};

}  // namespace

std::optional<MappedFile> binary_from_memory(const Target& target, const Mapping& mapping, uint64_t room) {
  const std::vector<MapsEntry> maps = read_maps(target.pid);
  const auto ours = std::ranges::find(maps, mapping.start, &MapsEntry::start);
  if (ours == maps.end() || !ours->path.starts_with(mapping.path)) return std::nullopt;
  std::string file;
  for (const MapsEntry& part : maps) {
    const uint64_t size = part.end - part.start;
    const uint64_t offset = raw(part.file_offset);
    if (part.path != ours->path || part.inode != ours->inode || !part.readable || part.writable ||
        size > room || offset > room - size) {
      continue;
    }
    file.resize(std::max<uint64_t>(file.size(), offset + size));
    target.memory.read_prefix(part.start, {reinterpret_cast<uint8_t*>(file.data()) + offset, size});
  }
  try {
    auto header = read_at<Elf64_Ehdr>(file, 0);
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    write_at(file, 0, header);
    SectionMaker(file, target.memory, mapping).add_to_file();
  } catch (const Error&) {
    // It can be unwound without them.
  }
  return file.empty() ? std::nullopt : std::optional(MappedFile::from_bytes(std::move(file)));
}

}  // namespace hotline
