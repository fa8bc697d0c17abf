#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/clock.h"
#include "formats/jfr/types.h"

// A file is a row of chunks, each with its own types and constants. See ChunkHeader and ChunkParser in the
// JDK's jdk.jfr.internal.consumer.

namespace hotline::jfr {

inline constexpr std::string_view kMagic{"FLR\0", 4};

struct ChunkHeader {
  static constexpr size_t kSize = 68;

  // Throws unless `bytes` start with one.
  explicit ChunkHeader(Bytes bytes);

  Nanoseconds length_of(int64_t ticks) const;
  // Since the chunk's start.
  Nanoseconds time_of(uint64_t ticks) const { return length_of(static_cast<int64_t>(ticks - start_ticks)); }

  uint64_t size = 0;
  uint64_t last_constants = 0;  // Offsets in the chunk.
  uint64_t metadata = 0;
  Nanoseconds start = 0;  // Since 1970.
  Nanoseconds duration = 0;
  uint64_t start_ticks = 0;
  double tick = 0;  // In nanoseconds.
  bool is_finished = false;
};

class Chunk {
 public:
  // `bytes` may stop short of the header's size. `reading` follows what is read, to locate any damage.
  Chunk(const ChunkHeader& header, Bytes bytes, const uint8_t*& reading, TypesCache& types);

  const ChunkHeader& header() const { return header_; }
  const Types& types() const { return *types_; }

  // Calls `visit(type_id, fields)`, up to any event that the file's end has cut.
  template <typename Visit>
  void for_each_event(Visit visit) const {
    for (uint64_t offset = ChunkHeader::kSize; offset < bytes_.size();) {
      std::optional<Event> event = event_at(offset);
      if (!event) return;
      visit(event->type, event->fields);
      offset += event->size;
    }
  }

  // Nothing for null, and for a constant that the file lacks.
  std::optional<Record> constant(const Type& type, uint64_t key) const;
  // Of a string, or of a constant that starts with one, such as a symbol. Empty if there is none.
  std::string_view encoded(const Record& record, std::string_view field) const {
    return encoded(record, record.type().field(field));
  }
  std::string_view encoded(const Record& record, size_t index) const;
  std::string_view encoded(const Type& type, uint64_t key) const;
  std::string text(const Record& record, std::string_view field) const {
    return decode_text(encoded(record, field));
  }

 private:
  struct Event {
    uint64_t size;
    uint64_t type;
    Cursor fields;
  };

  bool is_cut() const { return bytes_.size() < header_.size; }
  // Nothing if it was cut.
  std::optional<Event> event_at(uint64_t offset) const;
  Cursor fields_at(uint64_t offset, uint64_t type) const;
  void read_whole(TypesCache& types);
  void read_what_is_left(TypesCache& types);
  // Gives the distance to the checkpoint before this one.
  int64_t read_checkpoint(Cursor in);
  std::optional<Cursor> find(const Type& type, uint64_t key) const;
  std::string_view encoded_at(Cursor in) const;

  ChunkHeader header_;
  Bytes bytes_;
  const uint8_t*& reading_;
  std::shared_ptr<const Types> types_;
  std::vector<absl::flat_hash_map<uint64_t, const uint8_t*>> constants_;  // By Type::index.
  const Type* string_type_ = nullptr;
};

}  // namespace hotline::jfr
