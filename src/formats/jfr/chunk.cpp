#include "formats/jfr/chunk.h"

#include "base/byte_reader.h"

namespace hotline::jfr {
namespace {

constexpr uint64_t kMetadataEvent = 0;
constexpr uint64_t kCheckpointEvent = 1;
constexpr size_t kLongestEventStart = 18;  // Two numbers.
constexpr double kLongestTime = 1e18;

}  // namespace

ChunkHeader::ChunkHeader(Bytes bytes) {
  if (bytes.size() < kSize) fail("the file is cut short");
  ByteReader in(bytes, std::endian::big);
  if (as_text(in.take(kMagic.size())) != kMagic) fail("no chunk starts here");
  const uint16_t major = in.u16();
  const uint16_t minor = in.u16();
  if (major != 1 && major != 2)
    fail("JFR {}.{} is not supported, only 1 and 2, from JDK 9 or 8u262 on", major, minor);
  size = in.u64();
  last_constants = in.u64();
  metadata = in.u64();
  start = in.u64();
  duration = in.u64();
  start_ticks = in.u64();
  tick = kSecond / static_cast<double>(std::max<uint64_t>(in.u64(), 1));
  // async-profiler has no state, and fills in the offsets last.
  is_finished = in.u8() == 0 && last_constants != 0 && metadata != 0;
  if (is_finished && size < kSize) fail("a chunk claims {} bytes", size);
}

Nanoseconds ChunkHeader::length_of(int64_t ticks) const {
  return static_cast<Nanoseconds>(std::clamp(static_cast<double>(ticks) * tick + 0.5, 0.0, kLongestTime));
}

Chunk::Chunk(const ChunkHeader& header, Bytes bytes, const uint8_t*& reading, TypesCache& types)
    : header_(header), bytes_(bytes), reading_(reading) {
  is_cut() ? read_what_is_left(types) : read_whole(types);
  string_type_ = types_->find("java.lang.String");
}

std::optional<Chunk::Event> Chunk::event_at(uint64_t offset) const {
  const Bytes rest = bytes_.subspan(offset);
  reading_ = rest.data();
  if (is_cut() && rest.size() < kLongestEventStart) return std::nullopt;
  Cursor in(rest);
  const uint64_t size = in.number();
  const uint64_t type = in.number();
  if (is_cut() && size > rest.size()) return std::nullopt;
  if (size > rest.size() || size < rest.size() - in.remaining()) fail("an event claims {} bytes", size);
  return Event{size, type, Cursor({in.position(), rest.data() + size})};
}

Cursor Chunk::fields_at(uint64_t offset, uint64_t type) const {
  const std::optional<Event> event = offset < bytes_.size() ? event_at(offset) : std::nullopt;
  if (!event || event->type != type)
    fail("the chunk's {} are not where it says", type == kMetadataEvent ? "types" : "constants");
  return event->fields;
}

void Chunk::read_whole(TypesCache& types) {
  types_ = types.types_in(fields_at(header_.metadata, kMetadataEvent));
  uint64_t bytes_read = 0;
  for (uint64_t offset = header_.last_constants, step = 1; step != 0; offset += step) {
    const Cursor checkpoint = fields_at(offset, kCheckpointEvent);
    if ((bytes_read += checkpoint.remaining()) > bytes_.size()) fail("the chunk's constants overlap");
    step = read_checkpoint(checkpoint);
  }
}

// From JDK 14 on, types and constants are written every second, so most of a cut chunk has its names.
void Chunk::read_what_is_left(TypesCache& types) {
  std::optional<Cursor> metadata;
  std::vector<Cursor> checkpoints;
  for_each_event([&](uint64_t type, Cursor fields) {
    if (type == kMetadataEvent) metadata = fields;
    if (type == kCheckpointEvent) checkpoints.push_back(fields);
  });
  if (!metadata || checkpoints.empty()) fail("the file is cut short, before its last chunk's names");
  types_ = types.types_in(*metadata);
  for (size_t i = checkpoints.size(); i-- > 0;) read_checkpoint(checkpoints[i]);
}

// They are read from the last, and of two constants with one key the earlier counts.
int64_t Chunk::read_checkpoint(Cursor in) {
  in.number();  // Its time,
  in.number();  // and its duration.
  const auto step = static_cast<int64_t>(in.number());
  in.byte();  // Its kind.
  constants_.resize(types_->size());
  for (size_t pools = in.count(); pools > 0; --pools) {
    const uint64_t id = in.number();
    const Type* type = types_->find(id);
    if (type == nullptr) fail("there are constants of the unknown type {}", id);
    auto& pool = constants_[type->index];
    const size_t count = in.count();
    pool.reserve(pool.size() + count);
    for (size_t left = count; left > 0; --left) {
      const uint64_t key = in.number();
      pool[key] = in.position();
      skip_value(in, *type);
    }
  }
  return step;
}

std::optional<Cursor> Chunk::find(const Type& type, uint64_t key) const {
  const auto& pool = constants_[type.index];
  const auto found = pool.find(key);
  if (found == pool.end()) return std::nullopt;
  return Cursor({found->second, bytes_.data() + bytes_.size()});
}

std::optional<Record> Chunk::constant(const Type& type, uint64_t key) const {
  std::optional<Cursor> in = find(type, key);
  std::optional<Record> record;
  if (in) record.emplace().read(*in, type);
  return record;
}

std::string_view Chunk::encoded_at(Cursor in) const {
  const std::optional<uint64_t> key = text_constant(in);
  if (!key) return encoded_text(in);
  const std::optional<Cursor> pooled = string_type_ != nullptr ? find(*string_type_, *key) : std::nullopt;
  return pooled ? encoded_text(*pooled) : "";
}

std::string_view Chunk::encoded(const Type& type, uint64_t key) const {
  const Encoding first = type.fields.empty() ? type.encoding : type.fields.front().encoding;
  const std::optional<Cursor> in = first == Encoding::text ? find(type, key) : std::nullopt;
  return in ? encoded_at(*in) : "";
}

std::string_view Chunk::encoded(const Record& record, size_t index) const {
  if (index == Type::kNoField) return {};
  const Field& described = record.type().fields[index];
  if (described.is_constant) return encoded(*described.type, record.number(index));
  return described.encoding == Encoding::text ? encoded_at(record.at(index)) : "";
}

}  // namespace hotline::jfr
