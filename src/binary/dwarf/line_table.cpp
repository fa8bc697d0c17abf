#include "binary/dwarf/line_table.h"

#include <dwarf.h>

#include <filesystem>

#include "base/text.h"

namespace hotline::dwarf {
namespace {

// One spelling for each file, so that its lines add up across units.
std::string normal_path(const std::filesystem::path& path) {
  // /bin and /lib are links into /usr, where ".." does not lead back.
  if (path.native().starts_with("/bin/..") || path.native().starts_with("/lib/")) return path;
  return path.lexically_normal();
}

}  // namespace

LineTable::LineTable(const Unit& unit) : unit_(unit), encoding_(unit.encoding()) {
  const auto [offset, build_directory] = unit.root().values(DW_AT_stmt_list, DW_AT_comp_dir);
  if (!offset) return;
  build_directory_ = unit.text(build_directory);
  ByteReader section = reader_at(unit.file().sections().line, offset.number);
  ByteReader table = read_table(section, encoding_);
  encoding_.version = table.u16();
  if (encoding_.version < 2 || encoding_.version > 5) {
    fail("the line table at offset {} has version {}", offset.number, encoding_.version);
  }
  if (encoding_.version == 5) table.skip(2);  // The sizes of addresses and segments.
  ByteReader header = table.sub_reader(read_sized(table, encoding_.offset_size));
  const Charge charge(unit.file(), header);
  program_ = table.rest();
  instruction_size_ = header.u8();
  header.skip(encoding_.version >= 4 ? 2 : 1);  // Operations in an instruction, and default_is_stmt.
  line_base_ = header.read<int8_t>();
  line_range_ = header.u8();
  if (line_range_ == 0) fail("the line table at offset {} has no line range", offset.number);
  operand_counts_ = header.take(header.u8() - 1);
  if (encoding_.version < 5) {
    read_old_entries(header);
    return;
  }
  directories_ = read_entries(header);
  files_ = read_entries(header);
  if (!directories_.empty() && build_directory_.empty()) build_directory_ = directories_[0].name;
}

std::vector<LineTable::Entry> LineTable::read_entries(ByteReader& header) const {
  std::vector<std::pair<uint64_t, uint32_t>> fields(header.u8());  // What each is, and its form.
  for (auto& [content, form] : fields) {
    content = read_uleb(header);
    form = read_uleb(header);
  }
  std::vector<Entry> entries;
  for (uint64_t count = read_uleb(header); count > 0; --count) {
    const uint64_t start = header.offset();
    Entry& entry = entries.emplace_back();
    for (const auto& [content, form] : fields) {
      const Value value = read_value(header, form, encoding_);
      if (content == DW_LNCT_path) entry.name = unit_.text(value);
      if (content == DW_LNCT_directory_index) entry.directory = value.number;
    }
    if (header.offset() == start) fail("a line table lists empty files at offset {}", start);
  }
  return entries;
}

void LineTable::read_old_entries(ByteReader& header) {
  directories_.emplace_back();
  files_.emplace_back();
  for (std::string_view name; !(name = header.c_string()).empty();) directories_.push_back({name});
  for (std::string_view name; !(name = header.c_string()).empty();) {
    files_.push_back({name, read_uleb(header)});
    read_uleb(header);  // Time.
    read_uleb(header);  // Size.
  }
}

const std::string& LineTable::path(uint64_t file) {
  static const std::string none;
  if (file >= files_.size()) return none;
  Entry& entry = files_[file];
  if (entry.path.empty() && !entry.name.empty() && entry.name.size() <= PATH_MAX) {
    // Appending an absolute path replaces what came before it.
    std::filesystem::path path = build_directory_.substr(0, PATH_MAX);
    if (entry.directory < directories_.size()) {
      const std::string_view directory = directories_[entry.directory].name.substr(0, PATH_MAX);
      if (entry.directory != 0 || directory.starts_with('/')) path /= directory;
    }
    entry.path = normal_path(path / entry.name);
  }
  return entry.path;
}

const std::string& LineTable::completed_path(const std::string& relative_path) {
  const auto [entry, is_new] = completed_paths_.try_emplace(relative_path);
  if (is_new) entry->second = search_ending(relative_path);
  return entry->second;
}

std::string LineTable::search_ending(const std::string& relative_path) {
  constexpr size_t kMostFilesSearched = 4096;
  if (!build_directory_.starts_with('/') || files_.size() > kMostFilesSearched) return relative_path;
  const std::string ending = "/" + relative_path;
  const std::string* found = nullptr;
  for (size_t file = 0; file < files_.size(); ++file) {
    if (base_name(files_[file].name) != base_name(relative_path) || !path(file).ends_with(ending)) continue;
    if (found != nullptr && *found != path(file)) return relative_path;
    found = &path(file);
  }
  return found != nullptr ? *found : relative_path;
}

// Of several rows at one address, the last describes the instruction.
void LineTable::add_row(const Row& row) {
  const auto has_previous = [&] { return rows_.size() > sequence_starts_.back(); };
  while (has_previous() && rows_.back().address >= row.address) rows_.pop_back();
  if (!has_previous() || rows_.back().line != row.line || rows_.back().file != row.file) rows_.push_back(row);
}

void LineTable::read_rows(uint64_t code_start) {
  constexpr Row kInitial = {.address = 0, .file = 1, .line = 1};
  const auto first_special = static_cast<unsigned>(operand_counts_.size() + 1);
  std::vector<RangeMap::Range> ranges;
  Row row = kInitial;
  const auto end_sequence = [&] {
    const size_t first = sequence_starts_.back();
    if (first < rows_.size() && rows_[first].address >= code_start) {
      ranges.push_back({rows_[first].address, row.address, static_cast<uint32_t>(ranges.size())});
      sequence_starts_.push_back(rows_.size());
    }
    rows_.resize(sequence_starts_.back());
    row = kInitial;
  };
  ByteReader reader(program_);
  const Charge charge(unit_.file(), reader);
  while (!reader.at_end()) {
    const uint8_t opcode = reader.u8();
    if (opcode >= first_special) {
      row.address += (opcode - first_special) / line_range_ * instruction_size_;
      row.line += line_base_ + (opcode - first_special) % line_range_;
      add_row(row);
      continue;
    }
    // clang-format off
    switch (opcode) {
      case DW_LNS_copy: add_row(row); break;
      case DW_LNS_advance_pc: row.address += read_uleb(reader) * instruction_size_; break;
      case DW_LNS_advance_line: row.line += static_cast<uint32_t>(read_sleb(reader)); break;
      case DW_LNS_set_file: row.file = read_uleb(reader); break;
      case DW_LNS_const_add_pc: row.address += (255 - first_special) / line_range_ * instruction_size_; break;
      case DW_LNS_fixed_advance_pc: row.address += reader.u16(); break;
      // clang-format on
      case 0: {
        ByteReader extended = reader.sub_reader(read_uleb(reader));
        const uint8_t extended_opcode = extended.at_end() ? 0 : extended.u8();
        if (extended_opcode == DW_LNE_set_address) row.address = read_sized(extended, extended.remaining());
        if (extended_opcode == DW_LNE_end_sequence) end_sequence();
        break;
      }
      default:
        for (uint8_t i = 0; i < operand_counts_[opcode - 1]; ++i) read_uleb(reader);
    }
  }
  rows_.shrink_to_fit();
  sequences_ = RangeMap(std::move(ranges));
}

const LineTable::Row* LineTable::find(uint64_t address) const {
  const auto sequence = sequences_.find(address);
  if (!sequence) return nullptr;
  return std::partition_point(rows_.data() + sequence_starts_[*sequence],
                              rows_.data() + sequence_starts_[*sequence + 1],
                              [&](const Row& row) { return row.address <= address; }) -
         1;
}

}  // namespace hotline::dwarf
