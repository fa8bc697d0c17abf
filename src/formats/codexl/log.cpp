#include "formats/codexl/log.h"

#include <unicode/unistr.h>

#include "base/byte_reader.h"
#include "formats/common/imported.h"

namespace hotline::codexl {
namespace {

constexpr std::string_view kLogMagic{"_AMDCODEXL_JCL_\0", 16};
constexpr size_t kMaxLogSize = size_t{1} << 30;
constexpr uint32_t kLatestLogVersion = 1;
enum RecordType : uint32_t { kLoad, kUnload };

std::string read_wide_string(ByteReader& reader, size_t width) {
  const Bytes text = reader.take_array(reader.u32(), width);
  if (text.empty()) return {};
  if (std::ranges::any_of(text.last(width), std::identity{})) fail("a string does not end in a zero");
  return from_wide(text.first(text.size() - width), width);
}

LogRecord read_log_record(ByteReader& reader, uint32_t version, size_t width) {
  const uint32_t type = version == 0 ? kLoad : reader.u32();
  if (type > kUnload) fail("a record has the unknown type {}", type);
  LogRecord record{.unload = type == kUnload, .time = reader.u64(), .start = reader.u64()};
  if (record.unload) return record;
  const uint64_t end = reader.u64();
  if (end < record.start) fail("a block of code ends before it starts");
  record.size = end - record.start;
  reader.skip(sizeof(uint32_t));  // A thread id that is always 0.
  record.source_file = read_wide_string(reader, width);
  if (record.source_file == "UnknownJITSource" || record.source_file == "Unknown Source File") {
    record.source_file.clear();
  }
  record.name = read_wide_string(reader, width);
  record.block_path = read_wide_string(reader, width);
  return record;
}

Log parse_log_of_width(Bytes bytes, size_t width) {
  Log log;
  ByteReader reader(bytes);
  uint64_t offset = 0;
  try {
    reader.skip(kLogMagic.size());
    log.version = reader.u32();
    if (log.version > kLatestLogVersion) return log;
    log.pid = reader.read<int32_t>();
    reader.skip(sizeof(uint32_t));  // A record count that is never filled in.
    log.is_32_bit = reader.u32() != 0;
    log.application = read_wide_string(reader, width);
    for (offset = reader.offset(); !reader.at_end(); offset = reader.offset()) {
      log.records.push_back(read_log_record(reader, log.version, width));
    }
  } catch (const Error& error) {
    log.damage = damage_at(offset, error.what());
  }
  log.application.erase(log.application.find_last_not_of(' ') + 1);
  return log;
}

}  // namespace

std::string_view LogRecord::block_file_name() const { return file_name_in(block_path); }

bool is_log(Bytes bytes) { return as_text(bytes).starts_with(kLogMagic); }

// Characters take 4 bytes on Linux and 2 on Windows, and the file does not say which.
Log parse_log(Bytes bytes) {
  if (bytes.size() > kMaxLogSize) fail("a CodeXL log is limited to {} MiB", kMaxLogSize >> 20);
  Log from_linux = parse_log_of_width(bytes, 4);
  if (from_linux.version > kLatestLogVersion) {
    fail("this CodeXL log has version {}, and Hotline reads 0 and 1", from_linux.version);
  }
  if (from_linux.damage.empty()) return from_linux;
  Log from_windows = parse_log_of_width(bytes, 2);
  const bool got_further =
      from_windows.damage.empty() || from_windows.records.size() > from_linux.records.size();
  return std::move(got_further ? from_windows : from_linux);
}

std::string from_wide(Bytes text, size_t width) {
  std::string result;
  icu::UnicodeString(as_text(text).data(), static_cast<int32_t>(text.size()),
                     width == 2 ? "UTF-16LE" : "UTF-32LE")
      .toUTF8String(result);
  return result;
}

}  // namespace hotline::codexl
