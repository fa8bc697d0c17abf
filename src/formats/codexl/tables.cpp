#include "formats/codexl/tables.h"

#include "formats/common/imported.h"

namespace hotline::codexl {
namespace {

constexpr size_t kRangeSize = 56;
constexpr size_t kLineRowSize = 16;
// Methods may share a string or a line table, so a small file could ask for many copies of a large one.
constexpr size_t kMaxCopiedBytes = size_t{64} << 20;

class MethodReader {
 public:
  explicit MethodReader(const Tables& tables) : section_(tables.methods), strings_(tables.strings) {}

  void read_range(ByteReader range, Block& block) {
    const MethodId id = range.u64();
    if (block.methods.contains(id)) return;
    range.skip(2 * sizeof(uint64_t));  // Its bounds, which the entries give more exactly.
    block.methods[id] = {.name = string_at(range.u64(), "unknown method"),
                         .descriptor = string_at(range.u64(), "unknown signature"),
                         .source_file = string_at(range.u64(), "unknown source file"),
                         .lines = lines_at(range.u64())};
  }

 private:
  std::string string_at(uint64_t offset, std::string_view word_for_none) {
    ByteReader strings = strings_;
    strings.skip(sizeof(int32_t));
    strings.skip(offset);
    const std::string_view text = strings.c_string();
    charge(text.size());
    return std::string(text == word_for_none ? "" : text);
  }

  std::vector<java::LineEntry> lines_at(uint64_t offset) {
    ByteReader table = section_;
    table.skip(offset);
    ByteReader rows(table.take_array(table.u32(), kLineRowSize));
    charge(rows.remaining());
    std::vector<java::LineEntry> lines;
    while (!rows.at_end()) {
      lines.push_back({static_cast<uint32_t>(rows.u64()), rows.u32()});
      rows.skip(sizeof(uint32_t));
    }
    std::ranges::stable_sort(lines, {}, &java::LineEntry::start);
    return lines;
  }

  void charge(size_t bytes) {
    copied_ += bytes;
    if (copied_ > kMaxCopiedBytes)
      fail("its names and lines pass the limit of {} MiB", kMaxCopiedBytes >> 20);
  }

  ByteReader section_;
  ByteReader strings_;
  size_t copied_ = 0;
};

// A negative index stands for the method's entry.
uint32_t line_of(const Block& block, const MethodPlace& place) {
  const auto method = block.methods.find(place.method);
  if (method == block.methods.end() || method->second.lines.empty()) return 0;
  const auto& lines = method->second.lines;
  if (place.bytecode_index < 0) return lines.front().line;
  const auto after = std::ranges::upper_bound(lines, static_cast<uint32_t>(place.bytecode_index), {},
                                              &java::LineEntry::start);
  return after == lines.begin() ? 0 : std::prev(after)->line;
}

Entry read_entry(ByteReader& table, const Block& block) {
  Entry entry{table.u64() - block.address};
  const auto depth = table.read<int32_t>();
  if (depth < 1) fail("an entry has {} frames", depth);
  check_stack_depth(depth);
  entry.frames.resize(depth);
  for (MethodPlace& place : entry.frames) place.method = table.u64();
  for (MethodPlace& place : entry.frames) {
    place.bytecode_index = table.read<int32_t>();
    place.line = line_of(block, place);
  }
  return entry;
}

}  // namespace

void read_tables(Tables tables, Block& block) {
  uint64_t offset = tables.methods.offset();
  try {
    MethodReader methods(tables);
    if (!tables.methods.at_end()) {
      const uint32_t size = tables.methods.u32();
      tables.methods.skip(sizeof(int32_t));
      for (ByteReader ranges = tables.methods.sub_reader(size); !ranges.at_end();) {
        offset = ranges.offset();
        methods.read_range(ranges.sub_reader(kRangeSize), block);
      }
    }
    if (tables.addresses.at_end()) return;
    // Only the count is sound: the size field is too large, and heap garbage follows the entries.
    offset = tables.addresses.offset();
    tables.addresses.skip(sizeof(int32_t));
    for (uint32_t count = tables.addresses.u32(); count > 0; --count) {
      offset = tables.addresses.offset();
      append_entry(read_entry(tables.addresses, block), block);
    }
  } catch (const Error& error) {
    block.damage = damage_at(offset, error.what());
  }
}

void append_entry(Entry entry, Block& block) {
  if (entry.offset > block.size) fail("an entry lies outside the code");
  if (!block.entries.empty() && entry.offset < block.entries.back().offset)
    fail("the entries are out of order");
  block.entries.push_back(std::move(entry));
}

}  // namespace hotline::codexl
