#pragma once

#include <absl/container/node_hash_map.h>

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
  std::string name;
  Encoding encoding = Encoding::fields;
  std::vector<Field> fields;

  static constexpr size_t kNoField = SIZE_MAX;
  size_t field(std::string_view wanted) const;
};

class Types {
 public:
  // `metadata` is what follows that event's size and type.
  explicit Types(Cursor metadata);

  // Null if there is none.
  const Type* find(uint64_t id) const;
  const Type* find(std::string_view name) const;

 private:
  absl::node_hash_map<uint64_t, Type> types_;
};

// A string is either spelled out, or one of the constants of java.lang.String.
struct Text {
  std::string spelled;
  std::optional<uint64_t> constant;
};
// Gives UTF-8, of at most 4,096 characters.
Text read_text(Cursor& in);

void skip_value(Cursor& in, const Type& type);

// The fields of one event or constant.
class Record {
 public:
  void read(Cursor& in, const Type& type);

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

  const Type* type_ = nullptr;
  std::vector<Slot> slots_;
  const uint8_t* end_ = nullptr;
};

}  // namespace hotline::jfr
