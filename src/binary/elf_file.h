#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/mapped_file.h"

struct Elf;

namespace hotline {

struct ElfSegment {
  ElfAddress address{};
  uint64_t memory_size = 0;
  FileOffset offset{};
  Bytes bytes;  // What the file holds of it.
  bool executable = false;
  bool writable = false;
};

struct ElfSection {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint32_t link = 0;
  ElfAddress address{};
  uint64_t size = 0;
  Bytes bytes;  // As stored, so perhaps compressed; empty if the file lacks them.
};

struct ElfSymbol {
  ElfAddress address{};
  uint64_t size = 0;
};

struct ElfCloser {
  void operator()(Elf* elf) const;
};
using ElfHandle = std::unique_ptr<Elf, ElfCloser>;

// An ELF file's headers and bytes. It never changes once made, so threads may share it.
class ElfFile {
 public:
  // Both throw if the file is not ELF or its headers are damaged.
  static std::shared_ptr<const ElfFile> open(const std::string& path);
  ElfFile(MappedFile file, std::string path);

  const std::string& path() const { return path_; }
  const MappedFile& file() const { return file_; }
  const std::string& build_id() const { return build_id_; }  // In hexadecimal; empty if there is none.
  bool is_x86_64() const { return is_x86_64_; }
  bool is_64_bit() const { return is_64_bit_; }
  ElfAddress entry_point() const { return entry_point_; }
  const std::vector<ElfSegment>& segments() const { return segments_; }  // The loaded ones.
  const std::vector<ElfSection>& sections() const { return sections_; }
  const ElfSection* section(std::string_view name) const;

  // Throws if the headers promise more than the file holds. Until then, what is missing reads as empty.
  void check_whole() const;

  // The address of the code that is mapped from `offset`.
  std::optional<ElfAddress> code_address(FileOffset offset) const;
  // From `address` to the end of what the file holds of its segment.
  Bytes bytes_at(ElfAddress address) const;
  // A defined symbol. Exported ones are searched first; find_export() stops there.
  std::optional<ElfSymbol> find_symbol(std::string_view name) const;
  std::optional<ElfSymbol> find_export(std::string_view name) const;

  // libelf's handles are not safe to share between threads, so each user takes its own.
  ElfHandle new_handle() const;

 private:
  std::optional<ElfSymbol> find_in_table(uint32_t section_type, std::string_view name) const;

  MappedFile file_;
  std::string path_;
  std::string build_id_;
  bool is_x86_64_ = false;
  bool is_64_bit_ = false;
  ElfAddress entry_point_{};
  std::vector<ElfSegment> segments_;
  std::vector<ElfSection> sections_;
};

bool is_elf(Bytes bytes);

}  // namespace hotline
