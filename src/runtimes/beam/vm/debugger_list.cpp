#include "runtimes/beam/vm/debugger_list.h"

#include <absl/hash/hash.h>

#include "base/byte_reader.h"

namespace hotline::beam {
namespace {

enum RecordKind : uint32_t { kEmulatorRecord, kModuleRecord };

constexpr size_t kFirstEntryOffset = 16;  // In GDB's jit_descriptor.

struct ModuleRecord {
  RecordKind kind;
  Address start;
  uint32_t range_count;
  uint32_t size;
  uint16_t name_size;
};

struct RangeRecord {
  uint32_t start;
  uint32_t end;
  uint32_t line_count;
  uint16_t name_size;
};

struct EmulatorRecord {
  RecordKind kind;
  alignas(8) uint32_t frame_layout;
  Address normal_exit;
};

// A record's name starts in its padding, yet the next record starts as if the name followed it.
template <typename Record>
std::pair<Record, std::string_view> read_named_record(ByteReader& reader) {
  const Bytes bytes = reader.rest();
  const auto record = reader.read<Record>();
  reader.skip(record.name_size);
  const size_t name_offset = offsetof(Record, name_size) + sizeof record.name_size;
  return {record, ByteReader(slice(bytes, name_offset, record.name_size)).c_string()};
}

}  // namespace

DebuggerList::DebuggerList(const Memory& memory, Address descriptor) : memory_(memory) {
  const auto first = memory.read<Address>(descriptor + kFirstEntryOffset);
  entry_.next = first.value_or(0);
  broken_ = !first;
}

bool DebuggerList::advance() {
  if (broken_ || entry_.next == 0) return false;
  const auto next = memory_.read<Entry>(entry_.next);
  // OTP 25 leaves the newest entry's back link uninitialised.
  broken_ = !next || (address_ != 0 && next->previous != address_);
  if (!next || broken_) return false;
  address_ = entry_.next;
  entry_ = *next;
  return true;
}

std::optional<DebuggerList::ModuleSummary> DebuggerList::summary(const Entry& entry, const Memory& memory) {
  constexpr uint64_t kEnoughForName = sizeof(ModuleRecord) + 1024;
  const auto bytes = memory.read_bytes(entry.record, std::min(entry.record_size, kEnoughForName));
  if (!bytes) return std::nullopt;
  try {
    ByteReader reader(*bytes);
    const auto [record, name] = read_named_record<ModuleRecord>(reader);
    if (record.kind != kModuleRecord) return std::nullopt;
    return ModuleSummary{record.start, absl::HashOf(entry.record, entry.record_size, record.size, name) | 1};
  } catch (const EndOfData&) {
    return std::nullopt;
  }
}

std::optional<DebuggerList::SharedCode> DebuggerList::shared_code(const Entry& entry, std::string_view name,
                                                                  const Memory& memory) {
  constexpr uint64_t kMaxSize = 1 << 20;
  const auto bytes = memory.read_bytes(entry.record, std::min(entry.record_size, kMaxSize));
  if (!bytes) return std::nullopt;
  try {
    ByteReader reader(*bytes);
    const auto [module, module_name] = read_named_record<ModuleRecord>(reader);
    if (module.kind != kModuleRecord || module_name != name || module.size > kMaxSize) return std::nullopt;
    SharedCode code{.start = module.start, .size = module.size};
    for (uint32_t i = 0, previous_end = 0; i < module.range_count; ++i) {
      const auto [range, range_name] = read_named_record<RangeRecord>(reader);
      if (range.line_count != 0 || range.start < previous_end || range.end < range.start ||
          range.end > module.size) {
        return std::nullopt;
      }
      previous_end = range.end;
      code.ranges.push_back({module.start + range.start, range.end - range.start, std::string(range_name)});
    }
    return code;
  } catch (const EndOfData&) {
    return std::nullopt;
  }
}

std::optional<DebuggerList::Emulator> DebuggerList::emulator(const Entry& entry, const Memory& memory) {
  const auto record = memory.read<EmulatorRecord>(entry.record);
  if (!record || record->kind != kEmulatorRecord || record->frame_layout > 1) return std::nullopt;
  return Emulator{record->frame_layout == 1, record->normal_exit};
}

}  // namespace hotline::beam
