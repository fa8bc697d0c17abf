#include "java/class_file.h"

#include "base/byte_reader.h"

namespace hotline::java {
namespace {

ByteReader big_endian(Bytes bytes) { return ByteReader(bytes, std::endian::big); }

// The bytes that `read` takes from `in`.
template <typename Read>
Bytes consumed_by(ByteReader& in, Read read) {
  const Bytes before = in.rest();
  read();
  return before.first(before.size() - in.remaining());
}

void skip_constant(ByteReader& in) {
  using Tag = ConstantTag;
  switch (const uint8_t tag = in.u8(); static_cast<Tag>(tag)) {
    case Tag::utf8:
      return in.skip(in.u16());
    case Tag::class_name:
    case Tag::string:
    case Tag::method_type:
    case Tag::module:
    case Tag::package:
      return in.skip(2);
    case Tag::method_handle:
      return in.skip(3);
    case Tag::integer:
    case Tag::floating:
    case Tag::field:
    case Tag::method:
    case Tag::interface_method:
    case Tag::name_and_type:
    case Tag::dynamic:
    case Tag::invoke_dynamic:
      return in.skip(4);
    case Tag::long_integer:
    case Tag::double_floating:
      return in.skip(8);
    default:
      fail("a constant has the unknown tag {}", tag);
  }
}

std::vector<Bytes> read_constants(ByteReader& in, uint16_t count) {
  std::vector<Bytes> constants(count);
  for (size_t index = 1; index < count; ++index) {
    constants[index] = consumed_by(in, [&] { skip_constant(in); });
    const auto tag = static_cast<ConstantTag>(constants[index][0]);
    const bool takes_two = tag == ConstantTag::long_integer || tag == ConstantTag::double_floating;
    if (takes_two && ++index == count) fail("the last constant lacks its second slot");
  }
  return constants;
}

std::vector<Attribute> read_attributes(ByteReader& in, const ClassFile& file) {
  std::vector<Attribute> attributes;
  for (int left = in.u16(); left > 0; --left) {
    const uint16_t name = in.u16();
    attributes.push_back({file.utf8(name), name, in.take(in.u32())});
  }
  return attributes;
}

Bytes read_members(ByteReader& in, const ClassFile& file, std::vector<Member>& members) {
  members.resize(in.u16());
  return consumed_by(in, [&] {
    for (Member& member : members) {
      member.bytes = consumed_by(in, [&] {
        member.flags = in.u16();
        member.name = file.utf8(in.u16());
        member.descriptor = file.utf8(in.u16());
        member.attributes = read_attributes(in, file);
      });
    }
  });
}

}  // namespace

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::vector<LineEntry> Code::lines() const {
  std::vector<LineEntry> lines;
  for (const Attribute& attribute : attributes) {
    if (attribute.name != "LineNumberTable") continue;
    ByteReader in = big_endian(attribute.body);
    for (int left = in.u16(); left > 0; --left) lines.push_back({in.u16(), in.u16()});
  }
  return lines;
}

ClassFile::ClassFile(Bytes bytes) {
  ByteReader in = big_endian(bytes);
  sections_.header = consumed_by(in, [&] {
    if (in.u32() != 0xcafebabe) fail("it is no class file");
    in.skip(2);
    major_version_ = in.u16();
  });
  const uint16_t count = in.u16();
  sections_.constants = consumed_by(in, [&] { constants_ = read_constants(in, count); });
  sections_.hierarchy = consumed_by(in, [&] {
    in.skip(2);
    this_class_ = in.u16();
    in.skip(2);
    in.take_array(in.u16(), 2);
  });
  name_ = text_of(this_class_, ConstantTag::class_name);
  sections_.fields = read_members(in, *this, fields_);
  sections_.methods = read_members(in, *this, methods_);
  sections_.attributes = consumed_by(in, [&] { attributes_ = read_attributes(in, *this); });
  if (!in.at_end()) fail("{} bytes follow the end of the class", in.remaining());
}

std::string_view ClassFile::source_file() const {
  const Attribute* attribute = find_attribute(attributes_, "SourceFile");
  return attribute != nullptr ? utf8(big_endian(attribute->body).u16()) : "";
}

std::optional<Code> ClassFile::code(const Member& method) const {
  const Attribute* attribute = find_attribute(method.attributes, "Code");
  if (attribute == nullptr) return std::nullopt;
  ByteReader in = big_endian(attribute->body);
  Code code{.max_stack = in.u16(), .max_locals = in.u16(), .instructions = in.take(in.u32())};
  if (code.instructions.empty() || code.instructions.size() > UINT16_MAX) {
    fail("a method has {} bytes of code", code.instructions.size());
  }
  for (int left = in.u16(); left > 0; --left) {
    code.handlers.push_back({in.u16(), in.u16(), in.u16(), in.u16()});
  }
  code.attributes = read_attributes(in, *this);
  return code;
}

ConstantTag ClassFile::tag(uint16_t index) const {
  const bool exists = index < constants_.size() && !constants_[index].empty();
  return exists ? static_cast<ConstantTag>(constants_[index][0]) : ConstantTag::none;
}

Bytes ClassFile::constant(uint16_t index, ConstantTag expected) const {
  if (tag(index) != expected || expected == ConstantTag::none)
    fail("constant {} is of the wrong kind", index);
  return constants_[index].subspan(1);
}

std::string_view ClassFile::utf8(uint16_t index) const {
  return as_text(constant(index, ConstantTag::utf8).subspan(2));
}

std::string_view ClassFile::text_of(uint16_t index, ConstantTag expected) const {
  return utf8(big_endian(constant(index, expected)).u16());
}

MemberReference ClassFile::member(uint16_t index) const {
  const ConstantTag kind = tag(index);
  ByteReader in = big_endian(constant(index, kind));
  const uint16_t owner = in.u16();
  ByteReader names = big_endian(constant(in.u16(), ConstantTag::name_and_type));
  const bool has_class = kind != ConstantTag::dynamic && kind != ConstantTag::invoke_dynamic;
  return {has_class ? text_of(owner, ConstantTag::class_name) : "", utf8(names.u16()), utf8(names.u16())};
}

}  // namespace hotline::java
