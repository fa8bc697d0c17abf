#include "binary/go/function_table.h"

#include "binary/dwarf/forms.h"

namespace hotline::go {
namespace {

using dwarf::reader_at;

constexpr uint32_t kMagicOf118 = 0xfffffff0;
constexpr uint32_t kMagicOf120 = 0xfffffff1;

struct TableHeader {
  uint32_t magic;
  uint16_t zero;
  uint8_t quantum;
  uint8_t pointer_size;
  uint64_t function_count, file_count, unused;
  uint64_t names, units, files, values, functions;  // Offsets from the header.
};

// It is followed by the first line (since 1.20), a RecordTail, and 32-bit offsets: of value tables, then of
// data.
struct RecordHead {
  uint32_t start, name, argument_size, defer_return;
  uint32_t frame_sizes, files, lines, table_count, unit;
};
struct RecordTail {
  uint8_t id, flags, unused, data_count;
};

struct InlinedCall {
  uint8_t id, unused[3];
  uint32_t name, caller_offset, start_line;
};
struct EarlyInlinedCall {
  uint16_t parent;
  uint8_t id, unused;
  uint32_t file, line, name, caller_offset;
};

// From internal/abi/symtab.go.
constexpr uint8_t kTopFrameFlag = 1;
constexpr uint8_t kWritesSpFlag = 2;
constexpr uint32_t kInlineIndexTable = 2;
constexpr uint32_t kInlineTreeData = 3;

constexpr size_t kIndexEntrySize = 8;  // A function's start, and the offset of its record.
constexpr size_t kMostInlinedFrames = 1024;
constexpr size_t kMostDecodedRuns = 1 << 22;
constexpr size_t kLongestTableText = 1 << 16;

// The names of generic functions spell out whole types.
std::string_view text_at(Bytes texts, uint64_t offset) {
  const std::string_view text = as_text(reader_at(texts, offset).rest()).substr(0, kLongestTableText);
  return text.substr(0, text.find('\0'));
}

}  // namespace

bool FunctionTable::has_header(Bytes bytes) {
  if (bytes.size() < sizeof(TableHeader)) return false;
  const auto header = ByteReader(bytes).read<TableHeader>();
  return (header.magic == kMagicOf118 || header.magic == kMagicOf120) && header.zero == 0 &&
         header.quantum != 0 && header.pointer_size == sizeof(uint64_t);
}

bool FunctionTable::is_early(Bytes header) { return ByteReader(header).u32() == kMagicOf118; }

FunctionTable::FunctionTable(Bytes table, Bytes function_data) : function_data_(function_data) {
  if (!has_header(table)) fail("its table of functions has an unknown header");
  const auto header = ByteReader(table).read<TableHeader>();
  is_early_ = is_early(table);
  quantum_ = header.quantum;
  count_ = header.function_count;
  const auto part = [&](uint64_t start, uint64_t end) { return reader_at(table, start).take(end - start); };
  names_ = part(header.names, header.units);
  units_ = part(header.units, header.files);
  files_ = part(header.files, header.values);
  values_ = part(header.values, header.functions);
  functions_ = part(header.functions, table.size());
  ByteReader(functions_).take_array(count_, kIndexEntrySize);
}

uint32_t FunctionTable::start_of(uint64_t index) const {
  return reader_at(functions_, index * kIndexEntrySize).u32();
}

FunctionTable::Function FunctionTable::function_at(uint64_t index) const {
  const uint32_t at = reader_at(functions_, index * kIndexEntrySize + sizeof(uint32_t)).u32();
  ByteReader reader = reader_at(functions_, at);
  Function function{.start = start_of(index), .end = start_of(index + 1), .record = reader.rest()};
  const auto head = reader.read<RecordHead>();
  if (head.start != function.start) fail("a function is not where its index says");
  if (!is_early_) reader.u32();
  const auto tail = reader.read<RecordTail>();
  function.name = text_at(names_, head.name);
  function.id = tail.id;
  function.is_top_frame = (tail.flags & kTopFrameFlag) != 0;
  function.writes_sp = (tail.flags & kWritesSpFlag) != 0;
  return function;
}

std::optional<FunctionTable::Function> FunctionTable::find(uint64_t offset) const {
  if (offset < first_offset() || offset >= end_offset()) return std::nullopt;
  uint64_t index = 0;
  for (uint64_t end = count_; end - index > 1;) {
    const uint64_t middle = index + (end - index) / 2;
    (start_of(middle) <= offset ? index : end) = middle;
  }
  const Function function = function_at(index);
  if (ByteReader(function.record).read<RecordHead>().frame_sizes == 0) return std::nullopt;
  return function;
}

std::optional<FunctionTable::Function> FunctionTable::find_named(std::string_view name) const {
  for (uint64_t index = 0; index < count_; ++index) {
    if (const Function function = function_at(index); function.name == name) return function;
  }
  return std::nullopt;
}

// Pairs of varints: how the value changes, in zigzag form, and for how much code it then holds.
std::vector<FunctionTable::Run> FunctionTable::decode(uint32_t table) const {
  std::vector<Run> runs;
  uint32_t value = -1;
  uint64_t end = 0;
  for (ByteReader reader = reader_at(values_, table);;) {
    const auto change = static_cast<uint32_t>(dwarf::read_uleb(reader));
    if (change == 0 && !runs.empty()) return runs;
    value += (change >> 1) ^ -(change & 1);
    end += uint64_t{static_cast<uint32_t>(dwarf::read_uleb(reader))} * quantum_;
    if (end > UINT32_MAX || runs.size() == kMostDecodedRuns) fail("a function's table has no end");
    runs.push_back({static_cast<uint32_t>(end), static_cast<int32_t>(value)});
  }
}

std::optional<int32_t> FunctionTable::value_at(uint32_t table, uint32_t offset) {
  if (table == 0) return std::nullopt;
  auto found = decoded_.find(table);
  if (found == decoded_.end()) {
    if (decoded_runs_ > kMostDecodedRuns) decoded_.clear(), decoded_runs_ = 0;
    found = decoded_.emplace(table, decode(table)).first;
    decoded_runs_ += found->second.size();
  }
  const auto run = std::ranges::upper_bound(found->second, offset, {}, &Run::end);
  return run == found->second.end() ? std::nullopt : std::optional(run->value);
}

std::optional<int32_t> FunctionTable::frame_size(const Function& function, uint32_t offset) {
  return value_at(ByteReader(function.record).read<RecordHead>().frame_sizes, offset - function.start);
}

// `offset` counts from the function's start.
std::string_view FunctionTable::file_at(const Function& function, uint32_t offset) {
  const auto head = ByteReader(function.record).read<RecordHead>();
  const int32_t number = value_at(head.files, offset).value_or(-1);
  if (number < 0) return {};
  const uint32_t at = reader_at(units_, (uint64_t{head.unit} + number) * sizeof(uint32_t)).u32();
  return at == UINT32_MAX ? std::string_view() : text_at(files_, at);
}

std::vector<FunctionTable::Frame> FunctionTable::frames(const Function& function, uint32_t offset) {
  ByteReader reader(function.record);
  const auto head = reader.read<RecordHead>();
  const uint32_t start_line = is_early_ ? 0 : reader.u32();
  const auto tail = reader.read<RecordTail>();
  const Bytes tables = reader.take_array(head.table_count, sizeof(uint32_t));
  const bool has_tree = head.table_count > kInlineIndexTable && tail.data_count > kInlineTreeData;
  const uint32_t indexes = has_tree ? reader_at(tables, kInlineIndexTable * sizeof(uint32_t)).u32() : 0;
  const uint64_t tree = has_tree ? reader_at(reader.rest(), kInlineTreeData * sizeof(uint32_t)).u32() : 0;

  std::vector<Frame> frames;
  offset -= function.start;
  if (!value_at(head.frame_sizes, offset)) return frames;
  while (frames.size() < kMostInlinedFrames) {
    const auto line = static_cast<uint32_t>(std::max(value_at(head.lines, offset).value_or(0), 0));
    Frame& frame =
        frames.emplace_back(Frame{function.name, file_at(function, offset), line, start_line, function.id});
    const int32_t index = value_at(indexes, offset).value_or(-1);
    if (index < 0) return frames;
    InlinedCall call{};
    if (is_early_) {
      const auto early =
          reader_at(function_data_, tree + index * sizeof(EarlyInlinedCall)).read<EarlyInlinedCall>();
      call = {.id = early.id, .name = early.name, .caller_offset = early.caller_offset};
    } else {
      call = reader_at(function_data_, tree + index * sizeof call).read<InlinedCall>();
    }
    frame.name = text_at(names_, call.name);
    frame.start_line = call.start_line;
    frame.id = call.id;
    offset = call.caller_offset;
  }
  fail("calls are inlined into each other");
}

}  // namespace hotline::go
