#include "binary/go/struct_type.h"

#include "base/byte_reader.h"

namespace hotline::go {
namespace {

// Type, PtrType, StructType and StructField of internal/abi/type.go, which was runtime/type.go until 1.20.
// The same from 1.18 to 1.26.
struct TypeDescription {
  uint64_t size, pointer_bytes;
  uint32_t hash;
  uint8_t flags, alignment, field_alignment, kind;
  uint64_t equal, collector_data;
  uint32_t name, pointer_type;
  uint64_t element;  // Of a pointer.
  uint64_t fields, field_count;
};
struct FieldDescription {
  uint64_t name;  // A byte of flags, a length and the letters.
  uint64_t type;
  uint64_t offset;
};
constexpr uint8_t kKindMask = 31;
constexpr uint8_t kPointerKind = 22;
constexpr uint8_t kStructKind = 25;

TypeDescription description_at(const LinkedData& data, uint64_t type) {
  return ByteReader(data.at(type)).read<TypeDescription>();
}

}  // namespace

StructType StructType::find(const LinkedData& data, uint64_t types, std::string_view name) {
  // A type shares its name with the pointer to it.
  const std::string stored = fmt::format("{}*{}", static_cast<char>(name.size() + 1), name);
  const Bytes bytes = data.at(types);
  const void* found =
      bytes.empty() ? nullptr : memmem(bytes.data(), bytes.size(), stored.data(), stored.size());
  const auto name_at = found == nullptr ? 0 : static_cast<const uint8_t*>(found) - bytes.data() - 1;
  for (size_t type = 0; name_at > 0 && type + sizeof(TypeDescription) <= bytes.size();
       type += sizeof(uint64_t)) {
    if ((bytes[type + offsetof(TypeDescription, kind)] & kKindMask) == kStructKind &&
        description_at(data, types + type).name == name_at) {
      return {data, types + type, std::string(name)};
    }
  }
  fail("it does not describe {}", name);
}

StructType::StructType(const LinkedData& data, uint64_t type, std::string name)
    : data_(data), name_(std::move(name)) {
  constexpr uint64_t kMostFields = 256;
  constexpr uint64_t kLargestOffset = 1 << 16;
  const TypeDescription description = description_at(data, type);
  if ((description.kind & kKindMask) != kStructKind || description.field_count > kMostFields)
    fail("{} is no structure", name_);
  std::vector<FieldDescription> fields(description.field_count);
  ByteReader reader(data.at(description.fields));
  for (FieldDescription& field : fields) field = reader.read<FieldDescription>();
  // Go 1.18 doubles offsets, and marks an embedded field in the lowest bit. That puts the last one outside.
  const bool is_doubled = !fields.empty() && fields.back().offset >= description.size;
  for (const FieldDescription& field : fields) {
    ByteReader text(data.at(field.name + 1));
    const uint64_t offset = field.offset >> (is_doubled ? 1 : 0);
    if (offset < kLargestOffset)
      fields_[as_text(text.take(text.u8()))] = {field.type, static_cast<uint32_t>(offset)};
  }
}

const StructType::Field& StructType::at(std::string_view field) const {
  const auto found = fields_.find(field);
  if (found == fields_.end()) fail("{} has no field {}", name_, field);
  return found->second;
}

StructType StructType::type_of(std::string_view field) const {
  const uint64_t type = at(field).type;
  const TypeDescription description = description_at(data_, type);
  return {data_, (description.kind & kKindMask) == kPointerKind ? description.element : type,
          fmt::format("{}.{}", name_, field)};
}

}  // namespace hotline::go
