#include "binary/dwarf/split_files.h"

#include <dwarf.h>

#include <filesystem>
#include <utility>

#include "base/text.h"

namespace hotline::dwarf {

Unit* SplitFiles::complete(const Unit& skeleton) {
  if (!std::exchange(has_sought_package_, true)) open_package();
  if (auto sections = slice_package(skeleton.split_id().value_or(0)))
    return adopt(std::move(*sections), skeleton);

  const auto [name, gnu_name, directory] =
      skeleton.root().values(DW_AT_dwo_name, DW_AT_GNU_dwo_name, DW_AT_comp_dir);
  const std::string_view file_name = skeleton.text(name ? name : gnu_name);
  const std::filesystem::path as_built = std::filesystem::path(skeleton.text(directory)) / file_name;
  const std::filesystem::path folder = debug_files_.folder_of(binary_);
  for (const auto& path : {folder / as_built, folder / file_name, folder / base_name(file_name)}) {
    const auto elf = debug_files_.open(path);
    if (!elf) continue;
    // A copy, since a mapped file holds a descriptor and there may be thousands.
    const auto copy = std::make_shared<const ElfFile>(
        MappedFile::from_bytes(std::string(as_text(elf->file().bytes()))), path);
    if (Unit* unit = adopt(read_sections(copy, ".dwo"), skeleton)) return unit;
  }
  if (!std::exchange(has_noted_missing_, true)) {
    debug_files_.note(fmt::format(
        "{} is missing or from another build, so inlined functions of {} are not shown; build it again",
        as_built.native(), binary_.path()));
  }
  return nullptr;
}

void SplitFiles::open_package() {
  auto elf = debug_files_.open(binary_.path() + ".dwp");
  if (!elf) return;
  package_ = read_sections(elf, ".dwo");
  package_index_ = read_section(*elf, ".debug_cu_index");
}

// DWARF 5, section 7.3.5: a hash table from ids to rows, then each row's part of each section.
std::optional<Sections> SplitFiles::slice_package(uint64_t id) const {
  if (package_index_.bytes.empty()) return std::nullopt;
  ByteReader reader(package_index_.bytes);
  const uint32_t version = reader.u32();
  const uint64_t columns = reader.u32();
  const uint64_t rows = reader.u32();
  const uint64_t slots = reader.u32();
  const Bytes ids = reader.take_array(slots, 8);
  const Bytes slot_rows = reader.take_array(slots, 4);
  const Bytes kinds = reader.take_array(columns, 4);
  const Bytes offsets = reader.take_array(rows * columns, 4);
  const Bytes sizes = reader.take_array(rows * columns, 4);
  const auto word = [](Bytes table, uint64_t index) { return reader_at(table, index * 4).u32(); };

  for (uint64_t probe = 0; probe < slots; ++probe) {
    const uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
    const uint64_t row = word(slot_rows, slot);
    if (row == 0) break;
    if (reader_at(ids, slot * 8).u64() != id) continue;
    Sections part = package_;
    for (uint64_t column = 0; column < columns; ++column) {
      const uint64_t cell = (row - 1) * columns + column;
      const auto cut = [&](Bytes Sections::*section) {
        part.*section = slice(package_.*section, word(offsets, cell), word(sizes, cell));
      };
      const uint32_t kind = word(kinds, column);
      if (kind == DW_SECT_INFO) cut(&Sections::info);
      if (kind == DW_SECT_ABBREV) cut(&Sections::abbrev);
      if (kind == DW_SECT_STR_OFFSETS) cut(&Sections::str_offsets);
      if (kind == DW_SECT_RNGLISTS && version == 5) cut(&Sections::rnglists);
    }
    return part;
  }
  return std::nullopt;
}

Unit* SplitFiles::adopt(Sections sections, const Unit& skeleton) {
  sections.addr = skeleton.file().sections().addr;
  sections.ranges = skeleton.file().sections().ranges;
  auto file = std::make_unique<File>(std::move(sections), nullptr, &skeleton);
  for (const uint64_t offset : file->unit_offsets()) {
    Unit& unit = file->unit_at(offset);
    if (unit.split_id() != skeleton.split_id()) continue;
    files_.push_back(std::move(file));
    return &unit;
  }
  return nullptr;
}

}  // namespace hotline::dwarf
