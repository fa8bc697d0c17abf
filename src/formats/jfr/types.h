#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "formats/jfr/cursor.h"

// A chunk describes its own events and constants, in its metadata event. No layout is assumed here.
// See MetadataReader, ParserFactory and StringParser in the JDK's jdk.jfr.internal.

namespace hotline::jfr {

struct Type;

enum class Encoding : uint8_t { number, byte, four_bytes, eight_bytes, text, fields };

struct Field {
  std::string name;
  const Type* type = nullptr;
  Encoding encoding{};  // A reference to a constant is a number, whatever its type.
  bool is_constant = false;
  bool is_array = false;
};

struct Type {
  uint64_t id = 0;
  size_t index = 0;  // Below Types::size().
  std::string name;
  Encoding encoding = Encoding::fields;
  std::vector<Field> fields;
  bool has_only_numbers = false;  // As a stack's frames do, which are most of a file.

  static constexpr size_t kNoField = SIZE_MAX;
  size_t field(std::string_view wanted) const;
};

class Types {
 public:
  // `metadata` is what follows that event's size and type.
  explicit Types(Cursor metadata);

  // Most chunks repeat the types of the one before.
  bool are_in(Cursor metadata) const;

  size_t size() const { return types_.size(); }
  // Null if there is none.
  const Type* find(uint64_t id) const;
  const Type* find(std::string_view name) const;

 private:
  Bytes source_;
  absl::node_hash_map<uint64_t, Type> types_;
  absl::flat_hash_map<std::string_view, const Type*> by_name_;
};

// Gives chunks their types, on any thread.
class TypesCache {
 public:
  std::shared_ptr<const Types> types_in(Cursor metadata);

 private:
  std::mutex mutex_;
  std::shared_ptr<const Types> latest_;
};

// A string is either spelled out, or one of the constants of java.lang.String. Gives that one's key.
std::optional<uint64_t> text_constant(Cursor in);
// The bytes of a string, as they lie in the file.
std::string_view encoded_text(Cursor in);
// UTF-8, of at most 4,096 characters.
std::string decode_text(std::string_view encoded);

void skip_value(Cursor& in, const Type& type);

// The fields of one event or constant.
class Record {
 public:
  [[gnu::always_inline]] void read(Cursor& in, const Type& type) {
    type_ = &type;
    if (slots_.size() != type.fields.size()) slots_.resize(type.fields.size());
    Cursor local = in;  // Which can stay in registers.
    const Field* field = type.fields.data();
    for (Slot& slot : slots_) {
      slot.start = local.position();
      if (field->encoding == Encoding::number && !field->is_array) {
        slot.number = local.number();
      } else {
        in = local;
        slot.number = read_other(in, *field);
        local = in;
      }
      ++field;
    }
    in = local;
    end_ = in.position();
  }

  const Type& type() const { return *type_; }
  // A number, or a constant's key. 0 for Type::kNoField.
  uint64_t number(size_t field) const { return field < slots_.size() ? slots_[field].number : 0; }
  uint64_t number(std::string_view name) const { return number(type_->field(name)); }
  // At the start of an array or a string.
  Cursor at(size_t field) const { return Cursor({slots_.at(field).start, end_}); }

 private:
  struct Slot {
    uint64_t number = 0;
    const uint8_t* start = nullptr;
  };

  static uint64_t read_other(Cursor& in, const Field& field);

  const Type* type_ = nullptr;
  absl::InlinedVector<Slot, 12> slots_;
  const uint8_t* end_ = nullptr;
};

}  // namespace hotline::jfr
