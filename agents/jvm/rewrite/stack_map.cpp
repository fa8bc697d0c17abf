#include "jvm/rewrite/stack_map.h"

#include "base/byte_reader.h"

namespace hotline::jvm {
namespace {

enum FrameType : uint8_t {
  kOneItem = 64,
  kReserved = 128,
  kOneItemFar = 247,
  kSameFar = 251,  // Those below it drop locals, and those above it add some.
  kFull = 255,
};

constexpr size_t kMostTypes = 1 << 22;

// The field descriptor at the front of `text`.
std::string_view first_type(std::string_view text) {
  size_t last = text.find_first_not_of('[');
  if (last != std::string_view::npos && text[last] == 'L') last = text.find(';', last);
  if (last == std::string_view::npos) fail("a method's descriptor is malformed");
  return text.substr(0, last + 1);
}

StackFrame initial_frame(const java::ClassFile& file, const java::Member& method) {
  StackFrame frame;
  if (!method.is_static()) {
    const bool unborn = method.name == "<init>" && file.name() != "java/lang/Object";
    frame.locals.push_back(unborn ? ValueType{ValueType::uninitialized_this}
                                  : ValueType{ValueType::object, file.this_class()});
  }
  if (method.descriptor.empty()) fail("a method has no descriptor");
  for (uint16_t position = 1; !method.descriptor.substr(position).starts_with(')');) {
    const std::string_view type = first_type(method.descriptor.substr(position));
    frame.locals.push_back(type.size() > 1 ? ValueType{ValueType::parameter, position}
                           : type == "J"   ? ValueType{ValueType::long_integer}
                           : type == "D"   ? ValueType{ValueType::double_floating}
                           : type == "F"   ? ValueType{ValueType::floating}
                                           : ValueType{ValueType::integer});
    position += type.size();
  }
  return frame;
}

void read_types(ByteReader& in, int count, std::vector<ValueType>& types) {
  for (; count > 0; --count) {
    const auto tag = static_cast<ValueType::Tag>(in.u8());
    if (tag > ValueType::uninitialized) fail("a stack map frame holds an unknown type");
    types.push_back({tag, tag >= ValueType::object ? in.u16() : uint16_t{0}});
  }
}

// Turns the previous frame into the next, and gives the distance between them.
uint32_t read_frame(ByteReader& in, StackFrame& frame) {
  const uint8_t type = in.u8();
  if (type >= kReserved && type < kOneItemFar) fail("a stack map frame is of an unknown kind");
  const uint32_t distance = type < kReserved ? type % kOneItem : in.u16();
  frame.stack.clear();
  if (type == kFull) {
    frame.locals.clear();
    read_types(in, in.u16(), frame.locals);
    read_types(in, in.u16(), frame.stack);
  } else if (type >= kSameFar) {
    read_types(in, type - kSameFar, frame.locals);
  } else if (type > kOneItemFar) {
    const size_t dropped = kSameFar - type;
    if (dropped > frame.locals.size()) fail("a stack map frame drops locals that do not exist");
    frame.locals.resize(frame.locals.size() - dropped);
  } else if (type >= kOneItem) {
    read_types(in, 1, frame.stack);
  }
  return distance;
}

}  // namespace

bool StackFrame::holds(ValueType::Tag tag) const {
  const auto has_tag = [&](ValueType type) { return type.tag == tag; };
  return std::ranges::any_of(locals, has_tag) || std::ranges::any_of(stack, has_tag);
}

StackMap read_stack_map(const java::ClassFile& file, const java::Member& method, const java::Code& code) {
  constexpr int kFirstVersionWithFrames = 50;
  StackMap map{initial_frame(file, method)};
  const java::Attribute* table = java::find_attribute(code.attributes, "StackMapTable");
  if (table == nullptr || file.major_version() < kFirstVersionWithFrames) return map;
  ByteReader in(table->body, std::endian::big);
  StackFrame frame = map.initial;
  size_t types = 0;
  for (int left = in.u16(); left > 0; --left) {
    frame.offset += read_frame(in, frame) + (map.frames.empty() ? 0 : 1);
    if ((types += code.max_locals + frame.locals.size()) > kMostTypes) fail("its stack map is too large");
    map.frames.push_back(frame);
  }
  return map;
}

void StackMapWriter::write_type(ValueType type) {
  if (type.tag == ValueType::parameter) {
    const std::string_view name = first_type(descriptor_.substr(type.operand));
    type = {ValueType::object,
            constants_.class_name(name[0] == '[' ? name : name.substr(1, name.size() - 2))};
  }
  frames_.u8(type.tag);
  if (type.tag >= ValueType::object) frames_.u16(type.operand);
}

void StackMapWriter::add(const StackFrame& frame) {
  const uint32_t distance = frame.offset - next_offset_;
  next_offset_ = frame.offset + 1;
  ++count_;
  if (frame.locals != locals_ || frame.stack.size() > 1) {
    locals_ = frame.locals;
    frames_.u8(kFull).u16(distance).u16(locals_.size());
    for (const ValueType type : locals_) write_type(type);
    frames_.u16(frame.stack.size());
  } else if (distance < kOneItem) {
    frames_.u8(distance + (frame.stack.empty() ? 0 : kOneItem));
  } else {
    frames_.u8(frame.stack.empty() ? kSameFar : kOneItemFar).u16(distance);
  }
  for (const ValueType type : frame.stack) write_type(type);
}

}  // namespace hotline::jvm
