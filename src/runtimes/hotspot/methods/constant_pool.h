#pragma once

#include <absl/container/flat_hash_map.h>

#include "java/class_file.h"
#include "runtimes/hotspot/vm/layout.h"

namespace hotline::hotspot {

// One of the VM's Symbols, in modified UTF-8. Throws BadStructure.
std::string read_symbol(const Vm& vm, Address address);

// A loaded class's constants, read as they are asked for. Text is modified UTF-8. Throws BadStructure.
class ConstantPool {
 public:
  ConstantPool(const Vm& vm, Address address);

  Address holder() const { return holder_; }
  const std::string& class_name() const { return class_name_; }
  std::string source_file();
  const std::string& utf8(uint16_t index);

  // The index of the constant that a rewritten instruction's operand leads to.
  uint16_t cached_constant(const ConstantPoolLayout::Entries& entries, uint32_t operand) const;
  uint16_t referenced_constant(uint16_t operand) const;
  // As the operand of an instruction, in UTF-8. String literals may be secrets, and read "String".
  std::string describe(uint16_t index);

 private:
  java::ConstantTag tag(uint16_t index) const;
  uint64_t slot(uint16_t index) const;
  std::string class_at(uint16_t index);
  std::string member_at(uint16_t name_and_type_index);

  const Vm& vm_;
  Address address_;
  Address holder_;
  std::string class_name_;
  std::vector<uint8_t> tags_;
  absl::flat_hash_map<uint16_t, std::string> texts_;
};

}  // namespace hotline::hotspot
