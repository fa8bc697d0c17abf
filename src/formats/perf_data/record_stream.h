#pragma once

#include <linux/perf_event.h>

#include <memory>
#include <optional>
#include <string>

#include "base/byte_reader.h"
#include "base/mapped_file.h"

struct ZSTD_DCtx_s;

namespace hotline::perf_data {

inline constexpr const char* kCutShort = "the file is cut short; copy or record it again";

// The records that the perf tool adds to the kernel's: tools/lib/perf/include/perf/event.h.
enum ToolRecord : uint32_t {
  kFirstToolRecord = 64,
  kAttributesRecord = 64,
  kTracingDataRecord = 66,
  kBuildIdRecord = 67,
  kFinishedRoundRecord = 68,
  kAuxTraceRecord = 71,
  kEventUpdateRecord = 78,
  kFeatureRecord = 80,
  kCompressedRecord = 81,
  kAlignedCompressedRecord = 83,
};

struct Record {
  perf_event_header header{};
  Bytes bytes;          // With the header.
  uint64_t offset = 0;  // In the file; of the compressed record that it ends in, if it was in one.
  std::shared_ptr<const void> storage;  // Null if the bytes are the file's own.

  ByteReader body() const { return ByteReader(bytes.subspan(sizeof header)); }
};

// The records of a file in the order written, with those inside compressed ones after each of them.
class RecordStream {
 public:
  enum class Compressed { expand, skip };

  // `end` may lie past the end of a file that was cut.
  RecordStream(const MappedFile& file, uint64_t start, uint64_t end, Compressed compressed);

  // Nothing at the end. Throws at damage, which offset() then locates.
  std::optional<Record> next();
  uint64_t offset() const { return record_offset_; }

  // Reading a mapped file leaves it resident. This counts what is read, and now and then gives it back.
  void note_read(size_t size);

 private:
  std::optional<Record> next_in_file();
  std::optional<Record> next_expanded();
  bool expand_more();

  const MappedFile& file_;
  uint64_t position_;
  uint64_t end_;
  uint64_t record_offset_;
  Compressed compressed_;
  size_t read_since_release_ = 0;

  // All compressed records together are one zstd stream, and a record may straddle two of them.
  std::shared_ptr<ZSTD_DCtx_s> decompressor_;
  Bytes packed_;
  bool decompressor_has_more_ = false;
  std::shared_ptr<uint8_t[]> block_;
  size_t block_read_ = 0;
  size_t block_filled_ = 0;
  uint64_t packed_total_ = 0;
  uint64_t expanded_total_ = 0;
  uint64_t expanded_records_ = 0;
};

}  // namespace hotline::perf_data
