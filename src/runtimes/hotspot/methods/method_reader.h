#pragma once

#include <absl/container/node_hash_map.h>

#include "java/bytecode.h"
#include "runtimes/hotspot/methods/class_origins.h"
#include "runtimes/hotspot/methods/constant_pool.h"
#include "runtimes/hotspot/vm/interpreter.h"

namespace hotline::hotspot {

// A loaded method, as its class file had it.
struct MethodFacts {
  Address constants = 0;
  Address code_start = 0;
  std::string name;
  std::string file;
  std::string package;
  std::vector<uint8_t> code;  // Empty for a native method.
  std::vector<java::LineEntry> lines;

  bool operator==(const MethodFacts&) const = default;
};

// Reads Method structures, and keeps what their classes share until forget(). Throws BadStructure.
class MethodReader {
 public:
  MethodReader(Vm& vm, const Interpreter& interpreter, JavaObjects& objects)
      : vm_(vm), interpreter_(interpreter), origin_reader_(vm, objects) {}

  MethodFacts read(Address method);
  // A hash of what tells it from another method in the same place. Much cheaper than read().
  size_t read_identity(Address method) const;
  std::vector<SiteInstruction> read_body(const MethodFacts& method);
  const std::string& read_origin(const MethodFacts& method);
  void forget() {
    pools_.clear();
    origins_.clear();
  }

 private:
  ConstantPool& pool_at(Address address);
  bool is_overloaded(Address method, const ConstantPool& pool) const;
  std::vector<uint32_t> find_kotlin_copies(Address end, uint64_t flags, ConstantPool& pool) const;
  void remove_breakpoints(Address const_method, const ConstantPool& pool, std::span<uint8_t> code) const;
  void undo_rewriting(const ConstantPool& pool, std::span<uint8_t> code) const;
  void restore_operand(const ConstantPool& pool, bool was_rewritten, std::span<uint8_t> instruction) const;

  const Vm& vm_;
  const Interpreter& interpreter_;
  ClassOrigins origin_reader_;
  absl::node_hash_map<Address, ConstantPool> pools_;
  absl::node_hash_map<Address, std::string> origins_;  // By class.
};

// A ConstMethod's line table (CompressedLineNumberReadStream, in share/oops/method.cpp).
std::vector<java::LineEntry> decode_lines(Bytes table, uint8_t excluded_bytes);

}  // namespace hotline::hotspot
