#pragma once

#include <vector>

#include "java/class_file.h"
#include "jvm/rewrite/output.h"

// The StackMapTable attribute (Java Virtual Machine Specification, 4.7.4).

namespace hotline::jvm {

struct ValueType {
  enum Tag : uint8_t {
    top,
    integer,
    floating,
    double_floating,
    long_integer,
    null,
    uninitialized_this,
    object,         // `operand` is a constant.
    uninitialized,  // `operand` is the offset of its `new`.
    parameter,      // Ours: an object whose type starts at `operand` in the method's descriptor.
  };

  Tag tag = top;
  uint16_t operand = 0;

  int slots() const { return tag == double_floating || tag == long_integer ? 2 : 1; }
  bool operator==(const ValueType&) const = default;
};

struct StackFrame {
  uint32_t offset = 0;
  std::vector<ValueType> locals;
  std::vector<ValueType> stack;

  bool holds(ValueType::Tag tag) const;
};

struct StackMap {
  StackFrame initial;
  std::vector<StackFrame> frames;
};

StackMap read_stack_map(const java::ClassFile& file, const java::Member& method, const java::Code& code);

// Frames are added in the order of their offsets.
class StackMapWriter {
 public:
  StackMapWriter(const StackFrame& initial, std::string_view descriptor, AddedConstants& constants)
      : locals_(initial.locals), descriptor_(descriptor), constants_(constants) {}

  void add(const StackFrame& frame);
  Output finish() const { return Output().u16(count_).append(frames_.bytes()); }

 private:
  void write_type(ValueType type);

  std::vector<ValueType> locals_;
  std::string_view descriptor_;
  AddedConstants& constants_;
  Output frames_;
  uint32_t count_ = 0;
  uint32_t next_offset_ = 0;
};

}  // namespace hotline::jvm
