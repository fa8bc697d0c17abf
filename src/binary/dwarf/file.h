#pragma once

#include <atomic>
#include <map>

#include "binary/dwarf/abbreviations.h"
#include "binary/section_content.h"

namespace hotline::dwarf {

class Unit;

// The sections that naming an address needs.
struct Sections {
  Bytes info, abbrev, aranges, line, str, line_str, str_offsets, addr, ranges, rnglists;
  std::vector<std::shared_ptr<const void>> storage;
};

// `suffix` is ".dwo" for split DWARF. Large sections are decompressed side by side.
Sections read_sections(const std::shared_ptr<const ElfFile>& elf, std::string_view suffix = "");

// The units of one .debug_info section, each read when first asked for.
class File {
 public:
  // `skeleton` is the unit, in the binary, that a split file completes.
  explicit File(Sections sections, File* supplement = nullptr, const Unit* skeleton = nullptr);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const Sections& sections() const { return sections_; }
  File* supplement() const { return supplement_; }
  const Unit* skeleton() const { return skeleton_; }

  const std::vector<uint64_t>& unit_offsets();
  Unit& unit_at(uint64_t offset);
  Unit& unit_containing(uint64_t offset);
  const Abbreviations& abbreviations_at(uint64_t offset, Encoding encoding);

 private:
  friend class Charge;

  Sections sections_;
  File* supplement_;
  const Unit* skeleton_;
  mutable std::atomic<int64_t> allowance_;
  std::vector<uint64_t> unit_offsets_;
  std::map<uint64_t, std::unique_ptr<Unit>> units_;
  std::map<std::tuple<uint64_t, uint16_t, uint8_t, uint8_t>, Abbreviations> abbreviations_;
};

// Any number of entries may point at one long table. While it lives, this counts what `reader` reads
// against its file; it throws once that is out of all proportion to the file's size.
class Charge {
 public:
  Charge(const File& file, const ByteReader& reader);
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge();

 private:
  const File& file_;
  const ByteReader& reader_;
  uint64_t start_;
};

}  // namespace hotline::dwarf
