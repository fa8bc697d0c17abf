#include "runtimes/ruby/objects.h"

namespace hotline::ruby {
namespace {

// RString and RArray, in include/ruby/internal/core/.
struct Sequence {
  uint64_t flags;
  Value its_class;
  uint64_t length;
  Address rest[2];
};
constexpr uint64_t kEmbeddingFlag = 1 << 13;  // An array has it if it is embedded, and a string if it is not.
constexpr uint64_t kLongestString = 4096;
constexpr uint64_t kMostClassVariables = 4096;

}  // namespace

Type Objects::type(Value value) const {
  const bool is_object = value >= kPageSize && value % sizeof(Value) == 0;
  return is_object ? type_of(memory_.word(value)) : Type::none;
}

std::string Objects::string(Value string) const {
  kit::require(type(string) == Type::string);
  const auto header = memory_.value<Sequence>(string);
  const bool is_embedded = (header.flags & kEmbeddingFlag) == 0;
  const bool is_small = is_embedded && layout_.has_small_slots;
  const uint64_t length = is_small ? header.flags >> 14 & 0x1f : header.length;
  const Address start = is_small      ? string + offsetof(Sequence, length)
                        : is_embedded ? string + offsetof(Sequence, rest)
                                      : header.rest[0];
  kit::require(length <= kLongestString);
  return std::string(as_text(memory_.bytes(start, start + length)));
}

Value Objects::element(Value array, uint64_t index) const {
  kit::require(type(array) == Type::array);
  const auto header = memory_.value<Sequence>(array);
  const bool is_embedded = (header.flags & kEmbeddingFlag) != 0;
  kit::require(index <
               (is_embedded ? header.flags >> 15 & (layout_.has_small_slots ? 3 : 0x7f) : header.length));
  return memory_.word((is_embedded ? array + offsetof(Sequence, length) : header.rest[1]) +
                      index * sizeof(Value));
}

// get_id_serial_entry() in symbol.c. An operator's id is its serial number; any other has four bits of scope
// below that, and so is far above all operators'.
const std::string& Objects::name(Id id) {
  constexpr Id kAboveOperators = 1024;
  constexpr uint64_t kPairsInBucket = 512;
  constexpr size_t kMostNames = 1 << 16;
  if (const auto known = names_.find(id); known != names_.end()) return known->second;
  const uint64_t serial = id < kAboveOperators ? id : id >> 4;
  const Value bucket = element(memory_.word(symbols_), serial / kPairsInBucket);
  std::string text = string(element(bucket, serial % kPairsInBucket * 2));
  if (names_.size() == kMostNames) names_.clear();
  return names_[id] = std::move(text);
}

std::string Objects::qualifier(Value owner) {
  kit::require(type(owner) == Type::a_class || type(owner) == Type::a_module);
  const bool is_singleton =
      type(owner) == Type::a_class && (memory_.word(owner) & layout_.singleton_flag) != 0;
  const std::string path =
      class_path(is_singleton ? class_field(owner, layout_.attached, "__attached__") : owner);
  return path.empty() ? "" : path + (is_singleton ? "." : "#");
}

// The path of a class within an anonymous one starts with "#<Class:0x", and would differ from run to run.
std::string Objects::class_path(Value a_class) {
  if (type(a_class) != Type::a_class && type(a_class) != Type::a_module) return "";
  const Value path = class_field(a_class, layout_.class_path, "__classpath__");
  const std::string text = type(path) == Type::string ? string(path) : "";
  return text.starts_with('#') ? "" : text;
}

Value Objects::class_field(Value a_class, FieldOf<Value> field, std::string_view hidden_name) {
  if (layout_.class_names == ClassNames::in_fields) return memory_.get(a_class, field);
  return layout_.class_names == ClassNames::in_table ? variable_in_table(a_class, hidden_name)
                                                     : variable_by_shape(a_class, hidden_name);
}

// The VM also makes ids that have no name.
bool Objects::is_named(Id id, std::string_view wanted) {
  return attempt([&] { return name(id); }) == wanted;
}

// internal/class.h and include/ruby/st.h of v3_1_2.
Value Objects::variable_in_table(Value a_class, std::string_view wanted) {
  constexpr FieldOf<Address> kExtension = 24;
  constexpr FieldOf<Address> kVariables = 8;
  struct Table {
    uint64_t unread[4];
    uint64_t first;
    uint64_t end;
    Address entries;
  };
  struct Entry {
    uint64_t hash;
    Id key;
    Value value;
  };
  const Address variables = memory_.get(memory_.get(a_class, kExtension), kVariables);
  if (variables == 0) return 0;
  const auto table = memory_.value<Table>(variables);
  kit::require(table.end <= kMostClassVariables);
  for (uint64_t index = table.first; index < table.end; ++index) {
    const auto entry = memory_.value<Entry>(table.entries + index * sizeof(Entry));
    const bool is_deleted = entry.hash == UINT64_MAX;
    if (!is_deleted && is_named(entry.key, wanted)) return entry.value;
  }
  return 0;
}

// shape.h, internal/class.h and rb_vm_t of v3_2_0 to v3_2_11. Each shape adds a variable to its parent's.
Value Objects::variable_by_shape(Value a_class, std::string_view wanted) {
  constexpr FieldOf<Address> kShapes = 376;
  constexpr FieldOf<uint32_t> kShapeOfObject = 4;
  constexpr FieldOf<Address> kSlots = 32;
  constexpr uint32_t kNoShape = UINT32_MAX;
  struct Shape {
    Address edges;
    Id variable;
    uint32_t next_slot;
    uint32_t capacity;
    uint32_t kind;
    uint32_t parent;
  };
  uint32_t number = memory_.get(a_class, kShapeOfObject);
  for (uint64_t steps = 0; number != kNoShape; ++steps) {
    kit::require(steps < kMostClassVariables);
    const auto shape = memory_.value<Shape>(memory_.get(vm_, kShapes) + number * sizeof(Shape));
    if (is_named(shape.variable, wanted))
      return memory_.word(memory_.get(a_class, kSlots) + (shape.next_slot - 1) * sizeof(Value));
    number = shape.parent;
  }
  return 0;
}

}  // namespace hotline::ruby
