#include "formats/perf_data/description.h"

#include <absl/strings/escaping.h>

#include "base/c_string.h"
#include "formats/common/imported.h"

namespace hotline::perf_data {
namespace {

constexpr std::string_view kMagic = "PERFILE2";
constexpr std::string_view kBigEndianMagic = "2ELIFREP";
constexpr std::string_view kOldMagic = "PERFFILE";
constexpr uint64_t kPipeHeaderSize = 16;
constexpr size_t kMostEvents = 4096;

// tools/perf/util/header.h
enum Feature : uint64_t {
  kBuildIds = 2,
  kKernelRelease = 4,
  kPerfVersion = 5,
  kArchitecture = 6,
  kEventNames = 12,
  kFolderFormat = 24,
  kClockData = 29,
};

struct FileSection {
  uint64_t offset;
  uint64_t size;
};

ByteReader reader_of(Bytes file, FileSection section) {
  const Bytes bytes = slice(file, section.offset, section.size);
  if (bytes.size() != section.size) throw Error(kCutShort);
  return ByteReader(bytes, std::endian::little, section.offset);
}

std::string read_sized_text(ByteReader& reader) {
  return std::string(c_string_in(reader.take(reader.u32())));
}

// For files that do not name their events.
std::string usual_name(const perf_event_attr& attributes) {
  constexpr std::array kHardware = {"cycles",   "instructions",  "cache-references", "cache-misses",
                                    "branches", "branch-misses", "bus-cycles"};
  constexpr std::array kSoftware = {"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
                                    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
                                    "emulation-faults", "dummy"};
  if (attributes.type == PERF_TYPE_HARDWARE && attributes.config < kHardware.size())
    return kHardware[attributes.config];
  if (attributes.type == PERF_TYPE_SOFTWARE && attributes.config < kSoftware.size())
    return kSoftware[attributes.config];
  return fmt::format("type{}/{:#x}", attributes.type, attributes.config);
}

}  // namespace

bool is_perf_data(Bytes bytes) {
  const std::string_view magic = as_text(bytes).substr(0, kMagic.size());
  return magic == kMagic || magic == kBigEndianMagic || magic == kOldMagic;
}

Description::Description(const MappedFile& file) : file_(file) {
  ByteReader header(file.bytes());
  const std::string_view magic = as_text(header.take(kMagic.size()));
  if (magic != kMagic) {
    fail("perf.data from {} is not supported; convert it there with 'perf script' and fold the stacks",
         magic == kOldMagic ? "before Linux 3.4" : "a big-endian machine");
  }
  try {
    is_pipe = header.u64() == kPipeHeaderSize;
    if (!is_pipe) read_file_header(header);
  } catch (const Error& error) {
    throw Error(damage_at(header.offset(), error.what()));
  }
  if (is_pipe) read_pipe_records();
  if (is_part_of_folder_)
    fail("it is one part of a recording made with --threads; join them with 'perf inject'");
  if (events.empty()) throw Error(damage.empty() ? damage_at(data_start_, "it describes no event") : damage);
}

void Description::read_file_header(ByteReader header) {
  const uint64_t entry_size = header.u64();
  const auto attributes = header.read<FileSection>();
  const auto data = header.read<FileSection>();
  header.skip(sizeof(FileSection));  // Event types, long out of use.
  const Bytes features = header.take(256 / 8);
  if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(FileSection)) fail("an event claims {} bytes", entry_size);
  for (ByteReader entries = reader_of(file_.bytes(), attributes); !entries.at_end();) {
    const Bytes event = entries.take(entry_size - sizeof(FileSection));
    add_event(event, reader_of(file_.bytes(), entries.read<FileSection>()).rest());
  }
  is_unfinished = data.size == 0;
  data_start_ = data.offset;
  data_end_ = is_unfinished ? file_.bytes().size() : data.offset + data.size;
  if (data_end_ < data_start_) fail("its data claims {} bytes from offset {}", data.size, data.offset);
  if (!is_unfinished) read_features(features);
}

void Description::read_features(Bytes present) {
  uint64_t entry = data_end_;
  for (uint64_t feature = 0; feature < 8 * present.size(); ++feature) {
    if ((present[feature / 8] >> feature % 8 & 1) == 0) continue;
    FileSection section{entry, sizeof section};
    entry += sizeof section;
    try {
      section = reader_of(file_.bytes(), section).read<FileSection>();
      read_feature(feature, reader_of(file_.bytes(), section));
    } catch (const Error& error) {
      if (damage.empty()) damage = damage_at(section.offset, error.what());
    }
  }
}

// A pass of its own, because `perf inject` writes a build id after the mapping that it belongs to.
void Description::read_pipe_records() {
  data_start_ = kPipeHeaderSize;
  data_end_ = file_.bytes().size();
  RecordStream stream(file_, data_start_, data_end_, RecordStream::Compressed::skip);
  try {
    while (const auto record = stream.next()) read_pipe_record(*record);
  } catch (const Error& error) {
    damage = damage_at(stream.offset(), error.what());
  }
}

void Description::read_pipe_record(const Record& record) {
  ByteReader body = record.body();
  if (record.header.type == kAttributesRecord) {
    const uint32_t size = ByteReader(body).read<std::array<uint32_t, 2>>()[1];
    const Bytes attributes = body.take(size == 0 ? PERF_ATTR_SIZE_VER0 : size);
    add_event(attributes, body.rest());
  } else if (record.header.type == kFeatureRecord) {
    const uint64_t feature = body.u64();
    read_feature(feature, body);
  } else if (record.header.type == kBuildIdRecord) {
    ByteReader whole(record.bytes);
    read_build_id(whole);
  } else if (constexpr uint64_t kNameUpdate = 2;
             record.header.type == kEventUpdateRecord && body.u64() == kNameUpdate) {
    const auto event = events_by_id_.find(body.u64());
    if (event != events_by_id_.end()) events[event->second].name = c_string_in(body.rest());
  }
}

void Description::add_event(Bytes attributes, Bytes ids) {
  id_bytes_ += ids.size();
  if (events.size() == kMostEvents) fail("it has more than the limit of {} events", kMostEvents);
  if (id_bytes_ > file_.bytes().size()) fail("its lists of ids overlap");
  EventType& event = events.emplace_back();
  // The structure has grown over the years; what is missing is zero.
  std::memcpy(&event.attributes, attributes.data(), std::min(attributes.size(), sizeof event.attributes));
  event.name = usual_name(event.attributes);
  for (ByteReader reader(ids); reader.remaining() >= 8;)
    events_by_id_.emplace(reader.u64(), events.size() - 1);
}

void Description::read_feature(uint64_t feature, ByteReader reader) {
  is_part_of_folder_ |= feature == kFolderFormat;
  if (reader.at_end()) return;
  if (feature == kKernelRelease) kernel_release = read_sized_text(reader);
  if (feature == kPerfVersion) perf_version = read_sized_text(reader);
  if (feature == kArchitecture) architecture = read_sized_text(reader);
  if (feature == kEventNames) read_event_names(reader);
  while (feature == kBuildIds && !reader.at_end()) read_build_id(reader);
  if (feature == kClockData) {
    const auto [version_and_clock, wall_time, clock_time] = reader.read<std::array<uint64_t, 3>>();
    wall_clock_offset = wall_time - clock_time;
  }
}

void Description::read_event_names(ByteReader reader) {
  const auto [count, attributes_size] = reader.read<std::array<uint32_t, 2>>();
  for (size_t i = 0; i < std::min<size_t>(count, events.size()); ++i) {
    reader.skip(attributes_size);
    const uint32_t id_count = reader.u32();
    if (std::string name = read_sized_text(reader); !name.empty()) events[i].name = std::move(name);
    reader.take_array(id_count, 8);
  }
}

void Description::read_build_id(ByteReader& reader) {
  constexpr uint16_t kHasSize = 1 << 15;
  const auto header = reader.read<perf_event_header>();
  ByteReader body = reader.sub_reader(header.size - sizeof header);
  body.skip(4);  // The pid of a virtual machine.
  std::string_view id = as_text(body.take(20));
  const uint8_t size = body.take(4)[0];
  if ((header.misc & kHasSize) != 0) id = id.substr(0, size);
  // Older files pad a short id with zeros instead.
  while ((header.misc & kHasSize) == 0 && id.ends_with(std::string_view("\0\0\0\0", 4))) id.remove_suffix(4);
  const uint16_t mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
  if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) return;
  build_ids.emplace(c_string_in(body.rest()), absl::BytesToHexString(std::string(id)));
}

std::optional<size_t> Description::event_of(const Record& record) const {
  // perf sees to it that all events keep the id in the same place.
  const perf_event_attr& first = events[0].attributes;
  const uint64_t fields = first.sample_type;
  const bool is_sample = record.header.type == PERF_RECORD_SAMPLE;
  if (events.size() == 1 || (fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) == 0 ||
      (!is_sample && first.sample_id_all == 0)) {
    return 0;
  }
  const auto size_of = [&](uint64_t some) -> uint64_t {
    return (fields & PERF_SAMPLE_IDENTIFIER) != 0 ? 0 : 8 * std::popcount(fields & some);
  };
  ByteReader body = record.body();
  body.skip(is_sample ? size_of(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
                      : body.remaining() - 8 - size_of(PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
  const auto event = events_by_id_.find(body.u64());
  if (event != events_by_id_.end()) return event->second;
  // The records that perf makes up have no id, and the first event's layout.
  return is_sample ? std::nullopt : std::optional<size_t>(0);
}

}  // namespace hotline::perf_data
