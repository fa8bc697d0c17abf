#include "formats/perf_data/record_stream.h"

#include <zstd.h>

namespace hotline::perf_data {
namespace {

constexpr size_t kBlockSize = 1 << 20;
constexpr size_t kReleaseInterval = 32 << 20;

// Unused stack room shrinks a thousandfold, but each record keeps a few bytes for its time.
constexpr uint64_t kFreeExpansion = 64 << 20;
constexpr uint64_t kMostBytesPerPackedByte = 4096;
constexpr uint64_t kFreeRecords = 100'000;

perf_event_header header_of(Bytes bytes) {
  const auto header = ByteReader(bytes).read<perf_event_header>();
  constexpr uint32_t kMostRecordTypes = 256;
  if (header.size < sizeof header || header.type == 0 || header.type >= kMostRecordTypes) {
    fail("a record claims type {} and {} bytes", header.type, header.size);
  }
  return header;
}

}  // namespace

RecordStream::RecordStream(const MappedFile& file, uint64_t start, uint64_t end, Compressed compressed)
    : file_(file), position_(start), end_(end), record_offset_(start), compressed_(compressed) {}

void RecordStream::note_read(size_t size) {
  read_since_release_ += size;
  if (read_since_release_ < kReleaseInterval) return;
  read_since_release_ = 0;
  file_.release_prefix(position_);
}

std::optional<Record> RecordStream::next() {
  if (auto record = next_expanded()) return record;
  auto record = next_in_file();
  if (!record) {
    if (block_read_ != block_filled_) fail("the compressed data ends inside a record");
    return std::nullopt;
  }
  const uint32_t type = record->header.type;
  if (compressed_ == Compressed::expand && (type == kCompressedRecord || type == kAlignedCompressedRecord)) {
    ByteReader body = record->body();
    packed_ = type == kCompressedRecord ? body.rest() : body.take(body.u64());
    packed_total_ += packed_.size();
  }
  return record;
}

std::optional<Record> RecordStream::next_in_file() {
  record_offset_ = position_;
  if (position_ >= end_) return std::nullopt;
  const auto take = [&](uint64_t size) {
    const Bytes bytes = slice(file_.bytes(), position_, size);
    if (bytes.size() != size) throw Error(kCutShort);
    if (size > end_ - position_) fail("a record runs past the end of the data");
    return bytes;
  };
  Record record{.header = header_of(take(sizeof(perf_event_header))), .offset = position_};
  record.bytes = take(record.header.size);
  position_ += record.header.size;
  // These two are followed by data that their size leaves out.
  if (record.header.type == kTracingDataRecord) position_ += take(record.body().u32()).size();
  if (record.header.type == kAuxTraceRecord) position_ += take(record.body().u64()).size();
  note_read(record.header.size);
  return record;
}

std::optional<Record> RecordStream::next_expanded() {
  do {
    const Bytes rest(block_.get() + block_read_, block_filled_ - block_read_);
    if (rest.size() < sizeof(perf_event_header)) continue;
    const perf_event_header header = header_of(rest);
    if (header.size > rest.size()) continue;
    if (++expanded_records_ > kFreeRecords + packed_total_)
      fail("it expands to more records than is credible");
    block_read_ += header.size;
    return Record{header, rest.first(header.size), record_offset_, block_};
  } while (expand_more());
  return std::nullopt;
}

bool RecordStream::expand_more() {
  if (packed_.empty() && !decompressor_has_more_) return false;
  if (!decompressor_) decompressor_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!block_ || block_filled_ == kBlockSize) {
    // Records that wait to be sorted keep the old block alive.
    std::shared_ptr<uint8_t[]> fresh(new uint8_t[kBlockSize]);
    block_filled_ =
        std::copy(block_.get() + block_read_, block_.get() + block_filled_, fresh.get()) - fresh.get();
    block_read_ = 0;
    block_ = std::move(fresh);
  }
  ZSTD_inBuffer input{packed_.data(), packed_.size(), 0};
  ZSTD_outBuffer output{block_.get(), kBlockSize, block_filled_};
  const size_t result = ZSTD_decompressStream(decompressor_.get(), &output, &input);
  if (ZSTD_isError(result) != 0) fail("a compressed record does not expand: {}", ZSTD_getErrorName(result));
  packed_ = packed_.subspan(input.pos);
  decompressor_has_more_ = output.pos == output.size;
  expanded_total_ += output.pos - std::exchange(block_filled_, output.pos);
  if (expanded_total_ > kFreeExpansion + kMostBytesPerPackedByte * (packed_total_ - packed_.size())) {
    fail("it expands over {} times, which is not credible", kMostBytesPerPackedByte);
  }
  return true;
}

}  // namespace hotline::perf_data
