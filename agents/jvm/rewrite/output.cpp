#include "jvm/rewrite/output.h"

#include "base/error.h"
#include "java/class_file.h"

namespace hotline::jvm {
namespace {

constexpr uint8_t tag_byte(java::ConstantTag tag) { return static_cast<uint8_t>(tag); }

}  // namespace

Output& Output::u16(size_t value) {
  if (value > UINT16_MAX) fail("with counters it would pass a limit of the class file format");
  return u8(value >> 8).u8(value);
}

void Output::overwrite(size_t offset, uint32_t value, int width) {
  for (; width > 0; --width, value >>= 8) bytes_[offset + width - 1] = static_cast<char>(value);
}

uint16_t AddedConstants::add(Output& constant, int slots) {
  std::string key = constant.take();
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  if (count_ + slots > UINT16_MAX) fail("the constant pool is full");
  bytes_.append(as_bytes(key));
  known_.emplace(std::move(key), count_);
  count_ += slots;
  return count_ - slots;
}

uint16_t AddedConstants::utf8(std::string_view text) {
  return add(Output().u8(tag_byte(java::ConstantTag::utf8)).u16(text.size()).append(as_bytes(text)));
}

uint16_t AddedConstants::class_name(std::string_view name) {
  return add(Output().u8(tag_byte(java::ConstantTag::class_name)).u16(utf8(name)));
}

uint16_t AddedConstants::member(uint8_t tag, std::string_view owner, std::string_view name,
                                std::string_view descriptor) {
  const uint16_t names =
      add(Output().u8(tag_byte(java::ConstantTag::name_and_type)).u16(utf8(name)).u16(utf8(descriptor)));
  return add(Output().u8(tag).u16(class_name(owner)).u16(names));
}

uint16_t AddedConstants::field(std::string_view owner, std::string_view name, std::string_view descriptor) {
  return member(tag_byte(java::ConstantTag::field), owner, name, descriptor);
}

uint16_t AddedConstants::method(std::string_view owner, std::string_view name, std::string_view descriptor) {
  return member(tag_byte(java::ConstantTag::method), owner, name, descriptor);
}

uint16_t AddedConstants::integer(int32_t value) {
  return add(Output().u8(tag_byte(java::ConstantTag::integer)).u32(value));
}

uint16_t AddedConstants::long_integer(int64_t value) {
  return add(Output().u8(tag_byte(java::ConstantTag::long_integer)).u32(value >> 32).u32(value), 2);
}

}  // namespace hotline::jvm
