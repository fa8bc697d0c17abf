#pragma once

#include <vector>

#include "java/bytecode.h"

// A class file (Java Virtual Machine Specification, chapter 4), as views of its bytes. Whatever is
// malformed throws an Error. Text is modified UTF-8.

namespace hotline::java {

enum class ConstantTag : uint8_t {
  none = 0,  // Also the slot after a long or a double.
  utf8 = 1,
  integer = 3,
  floating = 4,
  long_integer = 5,
  double_floating = 6,
  class_name = 7,
  string = 8,
  field = 9,
  method = 10,
  interface_method = 11,
  name_and_type = 12,
  method_handle = 15,
  method_type = 16,
  dynamic = 17,
  invoke_dynamic = 18,
  module = 19,
  package = 20,
};

inline constexpr uint16_t kStaticFlag = 0x0008;
inline constexpr uint16_t kFinalFlag = 0x0010;

struct Attribute {
  std::string_view name;
  uint16_t name_index = 0;
  Bytes body;
};

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name);

// A field or a method.
struct Member {
  uint16_t flags = 0;
  std::string_view name;
  std::string_view descriptor;
  std::vector<Attribute> attributes;
  Bytes bytes;

  bool is_static() const { return (flags & kStaticFlag) != 0; }
};

struct MemberReference {
  std::string_view class_name;  // Empty for a dynamic constant or call.
  std::string_view name;
  std::string_view descriptor;
};

struct ExceptionHandler {
  uint16_t start = 0;
  uint16_t end = 0;
  uint16_t handler = 0;
  uint16_t type = 0;  // 0 catches everything.
};

struct Code {
  uint16_t max_stack = 0;
  uint16_t max_locals = 0;
  Bytes instructions;
  std::vector<ExceptionHandler> handlers;
  std::vector<Attribute> attributes;

  std::vector<LineEntry> lines() const;
};

class ClassFile {
 public:
  explicit ClassFile(Bytes bytes);

  uint16_t major_version() const { return major_version_; }
  uint16_t this_class() const { return this_class_; }
  std::string_view name() const { return name_; }
  std::string_view source_file() const;
  const std::vector<Member>& fields() const { return fields_; }
  const std::vector<Member>& methods() const { return methods_; }
  // Nothing for an abstract or native method.
  std::optional<Code> code(const Member& method) const;

  uint16_t constant_count() const { return constants_.size(); }
  ConstantTag tag(uint16_t index) const;
  // What follows the tag.
  Bytes constant(uint16_t index, ConstantTag expected) const;
  std::string_view utf8(uint16_t index) const;
  // The text that a class, string or method type constant points to.
  std::string_view text_of(uint16_t index, ConstantTag expected) const;
  MemberReference member(uint16_t index) const;

  // The file in order, without the counts that precede the constants, fields and methods.
  struct Sections {
    Bytes header, constants, hierarchy, fields, methods, attributes;
  };
  const Sections& sections() const { return sections_; }

 private:
  std::vector<Bytes> constants_;
  Sections sections_;
  uint16_t major_version_ = 0;
  uint16_t this_class_ = 0;
  std::string_view name_;
  std::vector<Member> fields_;
  std::vector<Member> methods_;
  std::vector<Attribute> attributes_;
};

}  // namespace hotline::java
