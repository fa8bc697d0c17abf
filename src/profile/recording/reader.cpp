#include <absl/container/btree_map.h>
#include <zstd.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "profile/measure.h"
#include "profile/outcome.h"
#include "profile/recording/batch_decoder.h"

namespace hotline {
namespace {

using namespace recording;
using protozero::pbf_reader;

// Applies records to a profile. One that is damaged throws, and leaves the profile as it was.
class RecordDecoder {
 public:
  RecordDecoder(Profile& profile, PackedRows& packed, const WantedBodies& bodies)
      : profile_(profile), packed_(packed), bodies_(bodies) {}

  RecordRead apply(RecordKind kind, std::string_view record) {
    switch (kind) {
      case RecordKind::header:
        return read_header(record);
      case RecordKind::strings:
        batches_.add_strings(record);
        break;
      case RecordKind::modules:
        return add(record, profile_.modules);
      case RecordKind::functions:
        return add(record, profile_.functions);
      case RecordKind::locations:
        return read_locations(record);
      case RecordKind::stacks:
        return add(record, profile_.stacks);
      case RecordKind::processes:
        return add_or_rename(record, profile_.processes);
      case RecordKind::threads:
        return add_or_rename(record, profile_.threads);
      case RecordKind::samples:
        return add(record, profile_.samples);
      case RecordKind::bodies:
        return has_wanted_body(record) ? add(record, profile_.bodies) : RecordRead{};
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
        return read_renamed_location(record);
      case RecordKind::drafts:
        return read_drafts(record);
      case RecordKind::withdrawals:
        return read_withdrawals(record);
      case RecordKind::end:
        break;
    }
    return {};
  }

  void finish() {
    if (bodies_ != "") batches_.drop_unused_strings();  // Most are operands.
    // The drafts that were never withdrawn are samples after all.
    std::vector<Sample>& samples = profile_.samples;
    for (const auto& [number, draft] : drafts_) samples.push_back(draft);
    if (!drafts_.empty()) std::ranges::stable_sort(samples, {}, &Sample::time);
  }

 private:
  bool has_wanted_body(std::string_view batch) {
    if (!bodies_ || bodies_->empty()) return bodies_.has_value();
    return std::ranges::any_of(batches_.decode_columns<Body>(batch), [&](const Body& body) {
      return packed_.texts[profile_[body.function].name].find(*bodies_) != std::string::npos;
    });
  }

  RecordRead read_locations(std::string_view batch) {
    std::vector<Location> rows = batches_.decode<Location>(batch);
    const auto frames = batches_.decode_frames(batch, rows.size());
    const RecordRead read = add_rows(std::move(rows), profile_.locations);
    for (const std::span<const Frame> each : frames) packed_.frames.add(each);
    return read;
  }

  RecordRead read_renamed_location(std::string_view batch) {
    const std::optional<uint64_t> id = replaced_row(batch);
    if (!id) return read_locations(batch);
    const std::vector<Location> rows = batches_.decode<Location>(batch);
    const auto frames = batches_.decode_frames(batch, rows.size());
    const RecordRead read = rename(*id, rows, profile_.locations);
    packed_.frames[static_cast<LocationId>(*id)] = frames[0];
    return read;
  }

  RecordRead read_drafts(std::string_view batch) {
    const std::vector<Sample> rows = batches_.decode<Sample>(batch);
    for (const Sample& row : rows) drafts_.emplace_hint(drafts_.end(), draft_count_++, row);
    return {.first_row = draft_count_ - rows.size(), .row_count = rows.size()};
  }

  RecordRead read_withdrawals(std::string_view batch) {
    const std::vector<Withdrawal> rows = batches_.decode<Withdrawal>(batch);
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
    const std::vector<Sample> rows = batches_.decode<Sample>(batch);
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
    std::vector<Row> rows = batches_.decode<Row>(batch);
    list.insert(list.end(), std::move_iterator(rows.begin()), std::move_iterator(rows.end()));
    return {.first_row = list.size() - rows.size(), .row_count = rows.size()};
  }

  template <typename Id, typename Row>
  RecordRead add(std::string_view batch, Table<Id, Row>& table) {
    return add_rows(batches_.decode<Row>(batch), table);
  }

  template <typename Id, typename Row>
  static RecordRead add_rows(std::vector<Row> rows, Table<Id, Row>& table) {
    if (rows.size() > INT32_MAX - table.size()) fail("a table has more than {} rows", INT32_MAX);
    for (Row& row : rows) table.add(std::move(row));
    return {.first_row = table.size() - rows.size(), .row_count = rows.size()};
  }

  template <typename Id, typename Row>
  RecordRead add_or_rename(std::string_view batch, Table<Id, Row>& table) {
    const std::optional<uint64_t> id = replaced_row(batch);
    return id ? rename(*id, batches_.decode<Row>(batch), table) : add(batch, table);
  }

  static std::optional<uint64_t> replaced_row(std::string_view batch) {
    pbf_reader fields = fields_of(batch);
    return fields.next(kReplaces) ? std::optional(number_field(fields)) : std::nullopt;
  }

  template <typename Id, typename Row>
  static RecordRead rename(uint64_t id, const std::vector<Row>& rows, Table<Id, Row>& table) {
    if (id == 0 || id >= table.size() || rows.size() != 1) fail("row {} cannot be renamed", id);
    table[static_cast<Id>(id)] = rows[0];
    return {.first_row = id, .row_count = 1};
  }

  Profile& profile_;
  PackedRows& packed_;
  const WantedBodies& bodies_;
  BatchDecoder batches_{profile_, packed_};
  absl::btree_map<uint64_t, Sample> drafts_;
  uint64_t draft_count_ = 0;
};

class ChunkReader {
 public:
  ChunkReader(Profile& profile, PackedRows& packed, const RecordObserver& observer,
              const WantedBodies& bodies)
      : profile_(profile), observer_(observer), decoder_(profile, packed, bodies) {}

  bool saw_end() const { return saw_end_; }
  void finish() { decoder_.finish(); }

  // Throws EndOfData if the file stops inside the chunk.
  void read(ByteReader& file) {
    if (saw_end_) fail("data follows the end of the recording");
    const uint64_t offset = file.offset();
    const std::string_view plain = unpack(file);
    try {
      for (pbf_reader records = fields_of(plain); records.next();) {
        const auto kind = static_cast<RecordKind>(records.tag());
        if (kind > kLastRecordKind) {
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
    plain_ = std::make_unique_for_overwrite<char[]>(head.plain_size);
    char* plain = plain_.get();
    if (ZSTD_isError(frame_size) || ZSTD_decompressDCtx(decompressor_.get(), plain, head.plain_size,
                                                        stored.data(), frame_size) != head.plain_size) {
      fail("a chunk cannot be decompressed");
    }
    return {plain, head.plain_size};
  }

  Profile& profile_;
  const RecordObserver& observer_;
  RecordDecoder decoder_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::unique_ptr<char[]> plain_;
  bool saw_end_ = false;
};

void read_chunks(Bytes bytes, const RecordObserver& observer, const WantedBodies& bodies, ReadResult& result,
                 PackedRows& packed) {
  ByteReader file(bytes);
  file.skip(kMagic.size());
  const uint32_t version = file.remaining() >= sizeof kVersion ? file.u32() : kVersion;
  if (version > kVersion) {
    fail("this is a version {} recording, and this Hotline reads up to version {}; use a later Hotline",
         version, kVersion);
  }

  // A sample takes a few bytes of the file. Untouched room costs nothing, and regrowing costs much.
  result.profile.samples.reserve(std::min<size_t>(bytes.size() / 2, size_t{1} << 23));
  ChunkReader chunks(result.profile, packed, observer, bodies);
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
}

// The strings that `profile` lacks, and the frames of `count` locations.
void unpack_rows(const PackedRows& packed, size_t first, size_t count, Profile& profile) {
  while (profile.strings.size() < packed.texts.size())
    profile.strings.add(std::string(packed.texts[StringId{profile.strings.size()}]));
  for (size_t row = first; row < first + count; ++row) {
    const auto id = static_cast<LocationId>(row);
    profile.locations[id].frames.assign(packed.frames[id].begin(), packed.frames[id].end());
  }
}

}  // namespace

bool is_recording(Bytes bytes) { return as_text(bytes).starts_with(kMagic); }

ReadResult read_packed_recording(Bytes bytes, const WantedBodies& bodies, PackedRows& packed) {
  ReadResult result;
  read_chunks(bytes, {}, bodies, result, packed);
  return result;
}

ReadResult read_recording(Bytes bytes, const RecordObserver& observer, const WantedBodies& bodies) {
  ReadResult result;
  PackedRows packed;
  const RecordObserver unpacking = [&](const Profile& profile, const RecordRead& read) {
    const bool has_frames = read.kind == RecordKind::locations || read.kind == RecordKind::renamed_location;
    unpack_rows(packed, read.first_row, has_frames ? read.row_count : 0, result.profile);
    observer(profile, read);
  };
  read_chunks(bytes, observer ? unpacking : nullptr, bodies, result, packed);
  unpack_rows(packed, 0, packed.frames.size(), result.profile);
  return result;
}

}  // namespace hotline
