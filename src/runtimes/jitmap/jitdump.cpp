#include "runtimes/jitmap/jitdump.h"

#include <algorithm>
#include <utility>

#include "runtimes/jitmap/jitdump_lines.h"

namespace hotline::jitmap {
namespace {

constexpr uint32_t kDumpMagic = 0x4a695444;
constexpr uint32_t kPaddingOfV8 = 0xdeadbeef;
constexpr uint64_t kTimesAreCpuTicks = 1;
constexpr Nanoseconds kLongerThanAnyUptime = 1'000'000'000 * kSecond;
constexpr size_t kLongestDumpName = 4096;
constexpr size_t kMostLineBytes = 16 << 20;  // Of records whose code has yet to come.

struct DumpHeader {
  uint32_t magic, version, size, machine, padding, pid;
  uint64_t time, flags;
};

enum RecordType : uint32_t { kLoad, kMove, kLines };

struct RecordHeader {
  uint32_t type, size;
  uint64_t time;
};

struct LoadRecord {
  uint32_t pid, tid;
  uint64_t mapped_at, address, size, index;
};

struct MoveRecord {
  uint32_t pid, tid;
  uint64_t mapped_at, old_address, new_address, size, index;
};

}  // namespace

void JitDump::append(Bytes bytes, Window written) {
  pending_.append(as_text(bytes));
  Bytes rest = as_bytes(pending_);
  while (true) {
    const uint64_t skipped = std::min<uint64_t>(to_skip_, rest.size());
    rest = rest.subspan(skipped);
    to_skip_ -= skipped;
    const ByteReader reader(rest, std::endian::little, offset_);
    const auto size = has_header_ ? read_record(reader, written) : read_header(reader);
    if (!size) break;
    to_skip_ = *size;
    offset_ += *size;
  }
  pending_.erase(0, pending_.size() - rest.size());
  if (pending_.size() > kLongestRecord)
    fail("the record at offset {} is longer than {} bytes", offset_, kLongestRecord);
}

std::optional<uint64_t> JitDump::read_header(ByteReader reader) {
  if (reader.remaining() < sizeof(DumpHeader)) return std::nullopt;
  const auto header = reader.read<DumpHeader>();
  if (header.magic != kDumpMagic || header.size < sizeof header) fail("it does not start as a jitdump does");
  has_header_ = true;
  is_from_v8_ = header.padding == kPaddingOfV8;
  has_usable_times_ &= (header.flags & kTimesAreCpuTicks) == 0;
  return header.size;
}

std::optional<uint64_t> JitDump::read_record(ByteReader reader, Window written) {
  if (reader.remaining() < sizeof(RecordHeader)) return std::nullopt;
  const auto header = reader.read<RecordHeader>();
  if (header.size < sizeof header) fail("the record at offset {} claims {} bytes", offset_, header.size);
  const uint64_t size = header.size - sizeof header;
  const bool is_whole = reader.remaining() >= size;
  ByteReader body = reader.sub_reader(std::min<uint64_t>(size, reader.remaining()));
  const bool is_timed = has_usable_times_ && header.time <= std::min(written.latest, kLongerThanAnyUptime);
  const Window when = is_timed ? Window{header.time, header.time} : written;

  if (header.type == kLoad) {
    // The newest code is often the hottest, and its instructions may never leave the writer's buffer.
    if (!is_whole && as_text(body.rest()).find('\0', sizeof(LoadRecord)) == std::string_view::npos)
      return std::nullopt;
    read_load(body, when);
  } else if (header.type == kMove || header.type == kLines) {
    if (!is_whole) return std::nullopt;
    if (header.type == kMove) {
      read_move(body, when);
    } else {
      constexpr size_t kOverhead = 64;
      if (line_records_.empty() || line_record_bytes_ > kMostLineBytes)
        line_records_.clear(), line_record_bytes_ = 0;
      line_record_bytes_ += size + kOverhead;
      const Address address = body.u64();
      line_records_[address] = as_text(body.rest());
    }
  }
  return header.size;
}

void JitDump::read_load(ByteReader& body, Window when) {
  const auto load = body.read<LoadRecord>();
  auto code = std::make_shared<Code>(Code{std::string(body.c_string().substr(0, kLongestDumpName))});
  code->bytes = FileOffset{body.offset()};
  if (const auto lines = line_records_.extract(load.address)) {
    read_lines(as_bytes(lines.mapped()), load.address, load.size, is_from_v8_, *code);
    if (!code->lines.empty()) lowest_line_offset_ = std::min(lowest_line_offset_, code->lines.front().offset);
  }
  if (load.size == 0 || code->name.empty()) return;
  table().add({load.address, load.size, when, code});
  code_by_index_[load.index] = code;
  if (std::exchange(forgettings_seen_, table().forgettings()) != table().forgettings())
    absl::erase_if(code_by_index_, [](const auto& entry) { return entry.second.expired(); });
}

void JitDump::read_move(ByteReader& body, Window when) {
  const auto move = body.read<MoveRecord>();
  const auto code = code_by_index_.find(move.index);
  table().add({move.old_address, move.size, when});
  table().add(
      {move.new_address, move.size, when, code == code_by_index_.end() ? nullptr : code->second.lock()});
}

// Against the specification, V8 and LLVM add the size of the ELF header that `perf inject` puts before
// the code. Their first line is that of a function's first instruction, which gives them away.
uint64_t JitDump::line_bias() const {
  constexpr uint64_t kElfHeaderSize = 0x40;
  if (!is_from_v8_) return lowest_line_offset_ == kElfHeaderSize ? kElfHeaderSize : 0;
  return std::min(lowest_line_offset_ / kElfHeaderSize, uint64_t{2}) * kElfHeaderSize;
}

}  // namespace hotline::jitmap
