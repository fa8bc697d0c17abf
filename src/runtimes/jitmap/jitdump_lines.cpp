#include "runtimes/jitmap/jitdump_lines.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/encoding.h"
#include "base/script_url.h"

namespace hotline::jitmap {
namespace {

constexpr std::string_view kSameFileAsBefore = "\xff";
constexpr size_t kLongestPath = 4096;
constexpr size_t kEntryHeaderSize = 16;

struct LineEntry {
  uint64_t offset = 0;
  uint32_t line = 0;
  std::string_view file;
};

// `name_size` measures the name at the reader, without its final zero.
template <typename Measure>
std::vector<LineEntry> read_entries(Bytes record, Address start, const Measure& name_size) {
  std::vector<LineEntry> entries;
  ByteReader reader(record);
  for (uint64_t count = reader.u64(); count > 0; --count) {
    LineEntry entry{reader.u64() - start, reader.u32()};
    reader.skip(4);  // A column or a discriminator.
    entry.file = as_text(reader.take(name_size(reader.rest(), count == 1, entries)));
    reader.skip(1);
    if (entry.file == kSameFileAsBefore && !entries.empty()) entry.file = entries.back().file;
    entries.push_back(entry);
  }
  return entries;
}

// V8 names a function "JS:*name SCRIPT:LINE:COLUMN", and once left out the column.
std::string_view without_position(std::string_view name) {
  for (int i = 0; i < 2; ++i) {
    const size_t colon = name.find_last_not_of("0123456789");
    if (colon != std::string_view::npos && name[colon] == ':') name = name.substr(0, colon);
  }
  return name;
}

std::string_view script_in_name(std::string_view name, size_t size) {
  name = without_position(name);
  return name.size() > size && name[name.size() - size - 1] == ' ' ? name.substr(name.size() - size) : "";
}

// V8 11 (Node 20) frees each file's name before it writes it, so malloc's own data stands in for the first
// 16 bytes, zeros included. The length is still right, and the next entry is known by its address. Lines
// of the function's own script get its name back; those of other scripts cannot.
std::vector<LineEntry> read_entries_with_freed_names(Bytes record, Address start, uint64_t size,
                                                     std::string_view name) {
  constexpr size_t kOverwritten = 16;
  constexpr uint64_t kLargestBias = 0x80;
  const auto name_size = [&](Bytes rest, bool is_last, const std::vector<LineEntry>& earlier) -> size_t {
    // Only padding follows the last name, so it is taken for the previous one again.
    if (is_last)
      return earlier.empty() || rest.size() - earlier.back().file.size() > 8 ? 0 : earlier.back().file.size();
    for (size_t end = 0; end < kLongestPath && end + kEntryHeaderSize < rest.size(); ++end) {
      if (rest[end] == 0 && ByteReader(rest.subspan(end + 1)).u64() - start <= size + kLargestBias)
        return end;
    }
    return rest.size();
  };
  std::vector<LineEntry> entries = read_entries(record, start, name_size);
  for (LineEntry& entry : entries) {
    const std::string_view script = script_in_name(name, entry.file.size());
    entry.file = script.ends_with(entry.file.substr(std::min(kOverwritten, entry.file.size()))) ? script : "";
  }
  return entries;
}

bool is_plausible(const LineEntry& entry, uint64_t size) {
  constexpr uint64_t kSlack = 0x100;
  return entry.offset <= size + kSlack && entry.file.size() <= kLongestPath;
}

std::vector<LineEntry> read_sound_entries(Bytes record, Address start, uint64_t size) {
  try {
    auto entries =
        read_entries(record, start, [](Bytes rest, bool, const auto&) { return as_text(rest).find('\0'); });
    if (std::ranges::all_of(entries, [&](const LineEntry& entry) { return is_plausible(entry, size); }))
      return entries;
  } catch (const EndOfData&) {
    return {};
  }
  return {};
}

}  // namespace

void read_lines(Bytes record, Address start, uint64_t size, bool is_from_v8, Code& code) {
  std::vector<LineEntry> entries = read_sound_entries(record, start, size);
  // In a sound record of a JavaScript function, some line is of its own script.
  const auto is_own = [&](const LineEntry& entry) {
    return !entry.file.empty() && script_in_name(code.name, entry.file.size()) == entry.file;
  };
  if (is_from_v8 && without_position(code.name) != code.name && std::ranges::none_of(entries, is_own)) {
    try {
      entries = read_entries_with_freed_names(record, start, size, code.name);
    } catch (const EndOfData&) {
      return;
    }
  }
  std::ranges::stable_sort(entries, {}, &LineEntry::offset);
  absl::flat_hash_map<std::string_view, uint32_t> file_numbers;
  for (const LineEntry& entry : entries) {
    const auto [file, is_new] = file_numbers.try_emplace(entry.file, code.files.size());
    if (is_new) code.files.push_back(path_of_script(entry.file));
    code.lines.push_back({entry.offset, entry.file.empty() ? 0 : entry.line, file->second});
  }
}

}  // namespace hotline::jitmap
