#include <absl/container/btree_map.h>
#include <zstd.h>

#include <algorithm>
#include <span>

#include "base/byte_reader.h"
#include "profile/measure.h"
#include "profile/outcome.h"
#include "profile/protobuf_fields.h"
#include "profile/recording_layout.h"
#include "profile/varint_column.h"
#include "profile/weight.h"

namespace hotline {
namespace {

using namespace recording;
using protozero::pbf_reader;

// Empty if the batch has no such field.
std::string_view find_field(std::string_view batch, uint32_t field) {
  pbf_reader fields = fields_of(batch);
  return fields.next(field) ? bytes_field(fields) : std::string_view{};
}

template <typename Id, typename Row>
uint32_t last_id(const Table<Id, Row>& table) {
  return table.size() - 1;
}

// Apart, so that a column's loop keeps its numbers in registers.
[[noreturn, gnu::noinline]] void fail_reference(uint64_t number, uint64_t last) {
  fail("it refers to number {}, but the last is {}", number, last);
}

// Applies records to a profile. One that is damaged throws, and leaves the profile as it was.
class RecordDecoder {
 public:
  explicit RecordDecoder(Profile& profile) : profile_(profile) {}

  RecordRead apply(RecordKind kind, std::string_view record) {
    switch (kind) {
      case RecordKind::header:
        return read_header(record);
      case RecordKind::strings:
        return add(record, profile_.strings);
      case RecordKind::modules:
        return add(record, profile_.modules);
      case RecordKind::functions:
        return add(record, profile_.functions);
      case RecordKind::locations:
        return add(record, profile_.locations);
      case RecordKind::stacks:
        return add(record, profile_.stacks);
      case RecordKind::processes:
        return add_or_rename(record, profile_.processes);
      case RecordKind::threads:
        return add_or_rename(record, profile_.threads);
      case RecordKind::samples:
        return add(record, profile_.samples);
      case RecordKind::bodies:
        return add(record, profile_.bodies);
      case RecordKind::call_counts:
        return add(record, profile_.call_counts);
      case RecordKind::code_events:
        return add(record, profile_.code_events);
      case RecordKind::marks:
        return add(record, profile_.marks);
      case RecordKind::losses:
        return add(record, profile_.losses);
      case RecordKind::notes:
        return add(record, profile_.notes);
      case RecordKind::progress:
        return read_progress(record);
      case RecordKind::measure:
        return read_measure(record);
      case RecordKind::outcome:
        return read_outcome(record);
      case RecordKind::renamed_location:
        return add_or_rename(record, profile_.locations);
      case RecordKind::drafts:
        return read_drafts(record);
      case RecordKind::withdrawals:
        return read_withdrawals(record);
      case RecordKind::end:
        break;
    }
    return {};
  }

  // The drafts that were never withdrawn are samples after all.
  void add_drafts() {
    std::vector<Sample>& samples = profile_.samples;
    for (const auto& [number, draft] : drafts_) samples.push_back(draft);
    if (!drafts_.empty()) std::ranges::stable_sort(samples, {}, &Sample::time);
  }

 private:
  RecordRead read_drafts(std::string_view batch) {
    const std::vector<Sample> rows = decode<Sample>(batch);
    for (const Sample& row : rows) drafts_.emplace_hint(drafts_.end(), draft_count_++, row);
    return {.first_row = draft_count_ - rows.size(), .row_count = rows.size()};
  }

  RecordRead read_withdrawals(std::string_view batch) {
    const std::vector<Withdrawal> rows = decode<Withdrawal>(batch);
    for (const Withdrawal& row : rows) {
      if (drafts_.erase(row.draft) == 0) fail("there is no draft {} to withdraw", row.draft);
    }
    return {.row_count = rows.size()};
  }

  RecordRead read_header(std::string_view record) {
    Header header;
    for (pbf_reader fields = fields_of(record); fields.next();) {
      const uint32_t field = fields.tag();
      if (field == kUnit) header.unit = bytes_field(fields);
      if (field == kEvent) header.event = bytes_field(fields);
      if (field == kCapture) header.capture = bytes_field(fields);
      if (field == kPeriod) header.period = number_field(fields);
      if (field == kStart) header.start = number_field(fields);
      if (field == kWall) header.wall = number_field(fields) != 0;
      if (field == kEventPeriod) header.event_period = static_cast<double>(number_field(fields));
      if (field > kEventPeriod) fields.skip();
    }
    profile_.header = std::move(header);
    return {};
  }

  RecordRead read_progress(std::string_view record) {
    for (pbf_reader fields = fields_of(record); fields.next();) {
      const uint32_t field = fields.tag();
      if (field == kDuration) profile_.duration = number_field(fields);
      if (field == kCpuTime) profile_.cpu_time = number_field(fields);
      if (field > kCpuTime) fields.skip();
    }
    return {};
  }

  RecordRead read_measure(std::string_view batch) {
    const std::vector<Sample> rows = decode<Sample>(batch);
    Measure& measure =
        measure_named(profile_, find_field(batch, kMeasureName), find_field(batch, kMeasureUnit));
    measure.samples.insert(measure.samples.end(), rows.begin(), rows.end());
    return {.first_row = measure.samples.size() - rows.size(),
            .row_count = rows.size(),
            .measure = static_cast<size_t>(&measure - profile_.measures.data())};
  }

  RecordRead read_outcome(std::string_view record) {
    const auto fact = [](std::string_view fields) {
      return Outcome::Fact{std::string(find_field(fields, kFactName)),
                           std::string(find_field(fields, kFactValue))};
    };
    Outcome outcome;
    for (pbf_reader fields = fields_of(record); fields.next();) {
      const uint32_t field = fields.tag();
      if (field == kEnd) {
        const uint64_t end = number_field(fields);
        if (end <= index_of(Outcome::End::signalled)) outcome.end = static_cast<Outcome::End>(end);
      }
      if (field == kCode) outcome.code = number_field(fields);
      if (field == kUncounted) outcome.uncounted.push_back(fact(bytes_field(fields)));
      if (field == kSetting) outcome.settings.push_back(fact(bytes_field(fields)));
      if (field > kSetting) fields.skip();
    }
    profile_.outcome = std::move(outcome);
    return {};
  }

  template <typename Row>
  RecordRead add(std::string_view batch, std::vector<Row>& list) {
    std::vector<Row> rows = decode<Row>(batch);
    list.insert(list.end(), std::move_iterator(rows.begin()), std::move_iterator(rows.end()));
    return {.first_row = list.size() - rows.size(), .row_count = rows.size()};
  }

  template <typename Id, typename Row>
  RecordRead add(std::string_view batch, Table<Id, Row>& table) {
    std::vector<Row> rows = decode<Row>(batch);
    if (rows.size() > INT32_MAX - table.size()) fail("a table has more than {} rows", INT32_MAX);
    for (Row& row : rows) table.add(std::move(row));
    return {.first_row = table.size() - rows.size(), .row_count = rows.size()};
  }

  template <typename Id, typename Row>
  RecordRead add_or_rename(std::string_view batch, Table<Id, Row>& table) {
    pbf_reader fields = fields_of(batch);
    if (!fields.next(kReplaces)) return add(batch, table);
    const uint64_t id = number_field(fields);
    const std::vector<Row> rows = decode<Row>(batch);
    if (id == 0 || id >= table.size() || rows.size() != 1) fail("row {} cannot be renamed", id);
    table[static_cast<Id>(id)] = rows[0];
    return {.first_row = id, .row_count = 1};
  }

  template <typename Row>
  std::vector<Row> decode(std::string_view batch) {
    std::vector<Row> rows;
    if constexpr (std::is_same_v<Row, std::string>) {
      for (pbf_reader fields = fields_of(batch); fields.next(kFirstColumn);) {
        rows.emplace_back(bytes_field(fields));
      }
    } else {
      rows.resize(Column(find_field(batch, kFirstColumn)).size());
      for_each_column<Row>([&](uint32_t field, auto member, Coding coding) {
        decode_column(Column(find_field(batch, field)), rows, member, coding);
      });
      if constexpr (HasChildren<Row>) decode_children(batch, rows, children_member(rows.data()));
      check(std::span<const Row>(rows));
    }
    return rows;
  }

  template <typename Row, typename Value>
  void decode_column(Column column, std::vector<Row>& rows, Value Row::*member, Coding coding) {
    if (column.at_end()) return;
    const uint64_t largest = largest_value<Row, Value>();
    ColumnCoder coder(coding, std::is_signed_v<Value>);
    const bool is_short = column.bytes_left() < rows.size() + rows.size() / 8;
    for (Row& row : rows) {
      uint64_t value = coder.decode(is_short ? column.take_short() : column.take());
      if (value > largest) [[unlikely]] {
        // A byte-sized enumeration may have gained values since; they read as its first.
        if (sizeof(Value) > 1) fail_reference(value, largest);
        value = 0;
      }
      row.*member = static_cast<Value>(value);
    }
    if (!column.at_end()) fail("its columns differ in length");
  }

  template <typename Row, typename Child>
  void decode_children(std::string_view batch, std::vector<Row>& rows, std::vector<Child> Row::*member) {
    const std::vector<Child> children = decode<Child>(find_field(batch, kChildren));
    std::span<const Child> rest = children;
    Column counts(find_field(batch, kChildCounts));
    for (Row& row : rows) {
      const uint64_t count = counts.take_short();
      if (count > rest.size()) fail("it lacks frames or instructions");
      (row.*member).assign(rest.begin(), rest.begin() + count);
      rest = rest.subspan(count);
    }
  }

  template <typename Row, typename Value>
  uint64_t largest_value() const {
    if (std::is_same_v<Value, StringId>) return last_id(profile_.strings);
    if (std::is_same_v<Value, ModuleId>) return last_id(profile_.modules);
    if (std::is_same_v<Value, FunctionId>) return last_id(profile_.functions);
    if (std::is_same_v<Value, LocationId>) return last_id(profile_.locations);
    if (std::is_same_v<Value, ProcessId>) return last_id(profile_.processes);
    if (std::is_same_v<Value, ThreadId>) return last_id(profile_.threads);
    // A caller may be in the same batch; check() sees to it.
    if (std::is_same_v<Value, StackId>)
      return std::is_same_v<Row, Stack> ? UINT32_MAX : last_id(profile_.stacks);
    if (std::is_same_v<Value, RuntimeKind>) return UINT8_MAX;  // The runtimes know their own numbers.
    if (std::is_same_v<Value, FrameKind>) return index_of(FrameKind::truncated);
    if (std::is_same_v<Value, ThreadState>) return index_of(ThreadState::waiting);
    if (std::is_same_v<Value, WaitKind>) return index_of(WaitKind::other);
    return std::is_same_v<Value, uint32_t> ? UINT32_MAX : UINT64_MAX;
  }

  template <typename Row>
  void check(std::span<const Row>) {}

  void check(std::span<const Location> rows) {
    for (const Location& row : rows) {
      if (row.frames.empty()) fail("a location has no frames");
    }
  }

  void check(std::span<const Stack> rows) {
    uint64_t id = profile_.stacks.size();
    for (const Stack& row : rows) {
      if (index_of(row.caller) >= id++) fail("a stack comes before its caller");
      if (row.location == LocationId::none) fail("a stack has no location");
    }
  }

  void check(std::span<const Sample> rows) {
    for (const Sample& row : rows) add_weight(total_weight_, row.weight);
  }

  Profile& profile_;
  int64_t total_weight_ = 0;
  absl::btree_map<uint64_t, Sample> drafts_;
  uint64_t draft_count_ = 0;
};

class ChunkReader {
 public:
  ChunkReader(Profile& profile, const RecordObserver& observer, bool with_bodies)
      : profile_(profile), observer_(observer), with_bodies_(with_bodies), decoder_(profile) {}

  bool saw_end() const { return saw_end_; }
  void finish() { decoder_.add_drafts(); }

  // Throws EndOfData if the file stops inside the chunk.
  void read(ByteReader& file) {
    if (saw_end_) fail("data follows the end of the recording");
    const uint64_t offset = file.offset();
    const std::string_view plain = unpack(file);
    try {
      for (pbf_reader records = fields_of(plain); records.next();) {
        const auto kind = static_cast<RecordKind>(records.tag());
        if (kind > kLastRecordKind || (kind == RecordKind::bodies && !with_bodies_)) {
          records.skip();
          continue;
        }
        RecordRead read = decoder_.apply(kind, bytes_field(records));
        read.chunk_offset = offset;
        read.kind = kind;
        saw_end_ |= kind == RecordKind::end;
        if (observer_) observer_(profile_, read);
      }
    } catch (const protozero::exception&) {
      fail("a record is malformed");
    }
  }

 private:
  std::string_view unpack(ByteReader& file) {
    const auto head = file.read<ChunkHead>();
    if (head.own_checksum != head.expected_checksum()) fail("a chunk's head fails its checksum");
    if (head.plain_size > std::min(kMaxChunkSize, head.stored_size * kMaxExpansion)) {
      fail("a chunk of {} bytes would unpack to {}, which is past the limit", head.stored_size,
           head.plain_size);
    }
    const Bytes stored = file.take(head.stored_size);
    if (checksum(stored) != head.stored_checksum) fail("a chunk fails its checksum");
    const size_t frame_size = ZSTD_findFrameCompressedSize(stored.data(), stored.size());
    plain_.resize(head.plain_size);
    if (ZSTD_isError(frame_size) || ZSTD_decompressDCtx(decompressor_.get(), plain_.data(), plain_.size(),
                                                        stored.data(), frame_size) != plain_.size()) {
      fail("a chunk cannot be decompressed");
    }
    return plain_;
  }

  Profile& profile_;
  const RecordObserver& observer_;
  bool with_bodies_;
  RecordDecoder decoder_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string plain_;
  bool saw_end_ = false;
};

}  // namespace

bool is_recording(Bytes bytes) { return as_text(bytes).starts_with(kMagic); }

ReadResult read_recording(Bytes bytes, const RecordObserver& observer, bool with_bodies) {
  ByteReader file(bytes);
  file.skip(kMagic.size());
  const uint32_t version = file.remaining() >= sizeof kVersion ? file.u32() : kVersion;
  if (version > kVersion) {
    fail("this is a version {} recording, and this Hotline reads up to version {}; use a later Hotline",
         version, kVersion);
  }

  ReadResult result;
  // A sample takes a few bytes of the file. Untouched room costs nothing, and regrowing costs much.
  result.profile.samples.reserve(std::min<size_t>(bytes.size() / 2, size_t{1} << 23));
  ChunkReader chunks(result.profile, observer, with_bodies);
  uint64_t offset = file.offset();
  try {
    for (; !chunks.saw_end() || !file.at_end(); offset = file.offset()) chunks.read(file);
  } catch (const EndOfData&) {
    note_incomplete(
        result.profile,
        "the recording lacks its end: the recorder was killed or still runs, or the file was cut short");
  } catch (const Error& error) {
    result.damage = fmt::format("damaged at offset {}: {}", offset, error.what());
  }
  chunks.finish();
  return result;
}

}  // namespace hotline
