#include "formats/jfr/types.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <map>

#include "java/names.h"

namespace hotline::jfr {
namespace {

constexpr int kDeepestNesting = 16;
constexpr size_t kLongestText = 4096;
constexpr size_t kMostFields = 256;

enum TextEncoding : uint8_t { kNull, kEmpty, kConstant, kUtf8, kChars, kLatin1 };

void check_nesting(int depth) {
  if (depth > kDeepestNesting) fail("its types nest deeper than the limit of {}", kDeepestNesting);
}

// One UTF-16 unit, as modified UTF-8.
void append_unit(std::string& text, uint16_t unit) {
  if (unit < 0x80) {
    text += static_cast<char>(unit);
    return;
  }
  if (unit >= 0x800) text += static_cast<char>(0xe0 | unit >> 12);
  text += static_cast<char>(unit < 0x800 ? 0xc0 | unit >> 6 : 0x80 | (unit >> 6 & 0x3f));
  text += static_cast<char>(0x80 | (unit & 0x3f));
}

void skip_text(Cursor& in) {
  const uint8_t encoding = in.byte();
  if (encoding == kConstant) in.number();
  if (encoding == kUtf8 || encoding == kLatin1) in.take(in.number());
  for (size_t left = encoding == kChars ? in.count() : 0; left > 0; --left) in.number();
  if (encoding > kLatin1) fail("a string has the unknown encoding {}", encoding);
}

Encoding encoding_of(std::string_view name) {
  if (name == "boolean" || name == "byte") return Encoding::byte;
  if (name == "char" || name == "short" || name == "int" || name == "long") return Encoding::number;
  if (name == "float") return Encoding::four_bytes;
  if (name == "double") return Encoding::eight_bytes;
  return name == "java.lang.String" ? Encoding::text : Encoding::fields;
}

uint64_t read_field(Cursor& in, const Field& field, int depth);

uint64_t read_value(Cursor& in, Encoding encoding, const Type& type, int depth) {
  if (encoding == Encoding::number) return in.number();
  if (encoding == Encoding::byte) return in.byte();
  if (encoding == Encoding::text) {
    skip_text(in);
  } else if (encoding != Encoding::fields) {
    in.take(encoding == Encoding::four_bytes ? 4 : 8);
  } else {
    check_nesting(depth);
    // Every value takes a byte, so the work is bounded by the file's size.
    if (type.fields.empty()) fail("a value is of the type '{}', which has no fields", type.name);
    for (const Field& field : type.fields) read_field(in, field, depth + 1);
  }
  return 0;
}

inline uint64_t read_field(Cursor& in, const Field& field, int depth) {
  if (!field.is_array) {
    return field.encoding == Encoding::number ? in.number()
                                              : read_value(in, field.encoding, *field.type, depth);
  }
  if (field.encoding == Encoding::fields && field.type->has_only_numbers) {
    in.skip_numbers(in.count() * field.type->fields.size());
    return 0;
  }
  for (size_t left = in.count(); left > 0; --left) read_value(in, field.encoding, *field.type, depth);
  return 0;
}

Bytes after_time_and_id(Cursor metadata) {
  for (int skipped = 0; skipped < 3; ++skipped) metadata.number();
  return metadata.take(metadata.remaining());
}

// The metadata is a tree of elements with attributes, as in XML: root, metadata, class, field.
class MetadataReader {
 public:
  MetadataReader(Cursor in, absl::node_hash_map<uint64_t, Type>& types) : in_(in), types_(types) {}

  void read() {
    for (size_t left = in_.count(); left > 0; --left)
      strings_.push_back(decode_text(as_text(in_.take(encoded_text(in_).size()))));
    read_element(nullptr, 0);
  }

 private:
  std::string_view string() {
    const uint64_t index = in_.number();
    if (index >= strings_.size()) fail("the metadata lacks its string {}", index);
    return strings_[index];
  }

  Type& type_numbered(std::string_view text) {
    int64_t id = 0;
    if (!absl::SimpleAtoi(std::string(text), &id)) fail("a type's id is '{}'", text);
    Type& type = types_[id];
    type.id = id;
    return type;
  }

  void read_element(Type* parent, int depth) {
    check_nesting(depth);
    const std::string_view element = string();
    std::map<std::string_view, std::string_view> attributes;
    for (size_t left = in_.count(); left > 0; --left) {
      const std::string_view name = string();
      attributes[name] = string();
    }
    Type* type = element == "class" ? &type_numbered(attributes["id"]) : nullptr;
    if (type != nullptr) {
      type->name = attributes["name"];
      type->encoding = encoding_of(type->name);
    } else if (element == "field" && parent != nullptr) {
      if (parent->fields.size() == kMostFields)
        fail("a type has more than the limit of {} fields", kMostFields);
      parent->fields.push_back({.name = std::string(attributes["name"]),
                                .type = &type_numbered(attributes["class"]),
                                .is_constant = attributes["constantPool"] == "true",
                                .is_array = attributes["dimension"] == "1"});
    }
    for (size_t left = in_.count(); left > 0; --left) read_element(type, depth + 1);
  }

  Cursor in_;
  absl::node_hash_map<uint64_t, Type>& types_;
  std::vector<std::string> strings_;
};

}  // namespace

size_t Type::field(std::string_view wanted) const {
  const auto found = std::ranges::find(fields, wanted, &Field::name);
  return found == fields.end() ? kNoField : found - fields.begin();
}

Types::Types(Cursor metadata) : source_(after_time_and_id(metadata)) {
  MetadataReader(Cursor(source_), types_).read();
  size_t index = 0;
  for (auto& [id, type] : types_) {
    type.index = index++;
    by_name_.emplace(type.name, &type);
    type.has_only_numbers = !type.fields.empty();
    for (Field& field : type.fields) {
      field.encoding = field.is_constant ? Encoding::number : field.type->encoding;
      type.has_only_numbers &= field.encoding == Encoding::number && !field.is_array;
    }
  }
}

bool Types::are_in(Cursor metadata) const { return as_text(after_time_and_id(metadata)) == as_text(source_); }

const Type* Types::find(uint64_t id) const {
  const auto found = types_.find(id);
  return found == types_.end() ? nullptr : &found->second;
}

const Type* Types::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

std::shared_ptr<const Types> TypesCache::types_in(Cursor metadata) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Types> types = latest_;
  lock.unlock();
  if (types && types->are_in(metadata)) return types;
  types = std::make_shared<const Types>(metadata);
  lock.lock();
  return latest_ = types;
}

std::optional<uint64_t> text_constant(Cursor in) {
  return in.byte() == kConstant ? std::optional(in.number()) : std::nullopt;
}

std::string_view encoded_text(Cursor in) {
  const uint8_t* start = in.position();
  skip_text(in);
  return as_text({start, in.position()});
}

std::string decode_text(std::string_view encoded) {
  Cursor value(as_bytes(encoded));
  const uint8_t encoding = encoded.empty() ? uint8_t{kNull} : value.byte();
  if (encoding < kUtf8) return {};
  const size_t length = std::min(value.count(), kLongestText);
  std::string text;
  if (encoding == kUtf8) text = as_text(value.take(length));
  for (size_t i = 0; encoding != kUtf8 && i < length; ++i)
    append_unit(text, encoding == kChars ? value.number() : value.byte());
  return std::ranges::all_of(text, absl::ascii_isascii) ? text : java::from_modified_utf8(text);
}

void skip_value(Cursor& in, const Type& type) { read_value(in, type.encoding, type, 0); }

uint64_t Record::read_other(Cursor& in, const Field& field) { return read_field(in, field, 0); }

}  // namespace hotline::jfr
