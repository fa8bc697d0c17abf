#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// How PHP's instructions and functions are spelled, in every supported version. This folder needs only
// the standard library, so that code running inside PHP can share it.

namespace hotline::php {

// zend_op, in Zend/zend_compile.h.
struct Opline {
  uint64_t handler = 0;
  uint32_t op1 = 0;
  uint32_t op2 = 0;
  uint32_t result = 0;
  uint32_t extended_value = 0;
  uint32_t line = 0;
  uint8_t opcode = 0;
  uint8_t op1_type = 0;
  uint8_t op2_type = 0;
  uint8_t result_type = 0;
  bool operator==(const Opline&) const = default;
};
static_assert(sizeof(Opline) == 32);

// zend_string, in Zend/zend_types.h. The text follows, and ends with a zero byte.
struct StringHeader {
  uint32_t references = 0;
  uint32_t type_info = 0;
  uint64_t hash = 0;
  uint64_t size = 0;

  bool is_sane() const { return (type_info & 15) == 6 && size <= 4096; }  // 6 is IS_STRING.
  bool is_interned() const { return (type_info & 64) != 0; }              // IS_STR_INTERNED
};

// Such as "ZEND_ADD"; empty if no version has that number.
std::string_view opcode_name(uint8_t opcode);

// Whether the opline at `index` has a jump to the one at `target`. The tables of switch and match do not
// count.
bool may_jump(const Opline& opline, uint32_t index, uint32_t target);

// `App\Kernel::handle`, from PHP's own strings. Code outside any function is named after its file.
std::string function_name(std::string_view class_name, std::string_view name, std::string_view file);

// Fills `out` from PHP's memory, or says that it cannot.
using ReadMemory = std::function<bool(uint64_t address, std::span<uint8_t> out)>;

// The text of a zend_string, if one of a sane length is there.
std::optional<std::string> read_string(const ReadMemory& read, uint64_t address);

// What the operands of a function's instructions refer to: members of its zend_op_array.
struct OperandContext {
  ReadMemory read;
  // As read_string(), but a few names recur throughout, and need not be read or copied each time.
  std::function<std::optional<std::string_view>(uint64_t address)> name_at;
  uint64_t oplines = 0;         // opcodes
  uint64_t variable_names = 0;  // vars
};

// Such as "$sum, 3 => T2" or "T2, @14", where @14 is the index that a jump goes to. A string constant
// is spelled out only where it names a function, class, property or constant: others may be secrets.
std::string operands_text(const OperandContext& context, const Opline& opline, uint32_t index);

}  // namespace hotline::php
