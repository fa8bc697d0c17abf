#include "runtimes/php/opcodes/opcodes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace hotline::php {
namespace {

enum : uint8_t { kJumpIn1 = 1, kJumpIn2 = 2, kJumpInExtended = 4 };

struct OpcodeFacts {
  std::string_view name;
  uint8_t jumps = 0;
};

constexpr std::array<OpcodeFacts, 256> kOpcodes{{
#include "runtimes/php/opcodes/opcodes.inc"
}};

enum OperandType : uint8_t { kConstant = 1, kTemporary = 2, kVar = 4, kVariable = 8 };
enum ValueType : uint8_t { kNull = 1, kFalse, kTrue, kLong, kDouble, kString, kArray };

constexpr uint8_t kOperandTypeMask = 15;  // The bits above mark a comparison fused with its jump.
constexpr uint32_t kFirstSlot = 5;        // ZEND_CALL_FRAME_SLOT
constexpr uint32_t kLastCatch = 1;

struct Zval {
  uint64_t value;
  uint8_t type;
};
static_assert(sizeof(Zval) == 16);

template <typename T>
std::optional<T> read_value(const ReadMemory& read, uint64_t address) {
  T value;
  return read(address, {reinterpret_cast<uint8_t*>(&value), sizeof value}) ? std::optional(value)
                                                                           : std::nullopt;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto part) { return text.find(part) != text.npos; });
}

// Whether a constant in each operand of an opcode names something, rather than being the program's data.
struct NamingOperands {
  bool op1 = false;
  bool op2 = false;
};

NamingOperands naming_operands(uint8_t opcode) {
  static const auto kTable = [] {
    std::array<NamingOperands, kOpcodes.size()> table;
    std::ranges::transform(kOpcodes, table.begin(), [](const OpcodeFacts& each) -> NamingOperands {
      const bool both = has_any(
          each.name, {"_STATIC_PROP", "_STATIC_METHOD", "_CLASS", "ZEND_NEW", "_CATCH", "_DECLARE_FUNCTION"});
      return {both,
              both || has_any(each.name, {"FCALL", "_METHOD_CALL", "_PROP_OBJ", "FETCH_OBJ", "ASSIGN_OBJ",
                                          "UNSET_OBJ", "C_OBJ", "_CONSTANT", "_INSTANCEOF", "_GLOBAL"})};
    });
    return table;
  }();
  return kTable[opcode];
}

std::string constant_text(const OperandContext& context, uint64_t address, bool is_name) {
  const Zval constant = read_value<Zval>(context.read, address).value_or(Zval{});
  switch (constant.type) {
    case kNull:
      return "null";
    case kFalse:
      return "false";
    case kTrue:
      return "true";
    case kLong:
      return std::to_string(static_cast<int64_t>(constant.value));
    case kDouble: {
      char digits[32];
      return {digits, std::to_chars(digits, std::end(digits), std::bit_cast<double>(constant.value)).ptr};
    }
    case kString:
      return std::string(is_name ? context.name_at(constant.value).value_or("string") : "string");
    case kArray:
      return "array";
    default:
      return "constant";
  }
}

// Constants and jumps are byte offsets from their own opline; variables are offsets into the frame.
std::string operand_text(const OperandContext& context, uint32_t index, uint8_t type, uint32_t operand,
                         bool is_name) {
  const uint32_t slot = operand / sizeof(Zval) - kFirstSlot;
  switch (type & kOperandTypeMask) {
    case kConstant:
      return constant_text(context, context.oplines + index * sizeof(Opline) + static_cast<int32_t>(operand),
                           is_name);
    case kTemporary:
      return std::to_string(slot).insert(0, 1, 'T');
    case kVar:
      return std::to_string(slot).insert(0, 1, 'V');
    case kVariable: {
      const auto name = read_value<uint64_t>(context.read, context.variable_names + uint64_t{slot} * 8);
      return std::string(1, '$').append(context.name_at(name.value_or(0)).value_or("?"));
    }
    default:
      return {};
  }
}

std::string jump_text(uint32_t index, uint32_t offset) {
  return std::to_string(int64_t{index} + static_cast<int32_t>(offset) / int64_t{sizeof(Opline)})
      .insert(0, 1, '@');
}

}  // namespace

std::string_view opcode_name(uint8_t opcode) { return kOpcodes[opcode].name; }

std::string function_name(std::string_view class_name, std::string_view name, std::string_view file) {
  if (name.empty()) return std::string(file.substr(file.rfind('/') + 1));
  // From 8.4 a closure's own name says where it was declared.
  if (class_name.empty() || name.starts_with("{closure:"))
    return std::string(name.substr(0, name.find('\0')));
  // An anonymous class has its file and line after a zero byte, and a closure repeats the namespace.
  return std::string(class_name.substr(0, class_name.find('\0')))
      .append("::")
      .append(name.substr(name.rfind('\\') + 1));
}

std::optional<std::string> read_string(const ReadMemory& read, uint64_t address) {
  const auto header = address == 0 ? std::nullopt : read_value<StringHeader>(read, address);
  if (!header || !header->is_sane()) return std::nullopt;
  std::string text(header->size + 1, '\0');
  if (!read(address + sizeof *header, {reinterpret_cast<uint8_t*>(text.data()), text.size()}) ||
      text.back() != '\0') {
    return std::nullopt;
  }
  text.pop_back();
  return text;
}

std::string operands_text(const OperandContext& context, const Opline& opline, uint32_t index) {
  auto [name, jumps] = kOpcodes[opline.opcode];
  const NamingOperands naming = naming_operands(opline.opcode);
  std::string text;
  const auto append = [&](const std::string& part) {
    if (!part.empty()) text.append(text.empty() ? "" : ", ").append(part);
  };
  if (name == "ZEND_CATCH" && (opline.extended_value & kLastCatch) != 0) jumps = 0;
  append((jumps & kJumpIn1) != 0 ? jump_text(index, opline.op1)
                                 : operand_text(context, index, opline.op1_type, opline.op1, naming.op1));
  append((jumps & kJumpIn2) != 0 ? jump_text(index, opline.op2)
                                 : operand_text(context, index, opline.op2_type, opline.op2, naming.op2));
  if ((jumps & kJumpInExtended) != 0) append(jump_text(index, opline.extended_value));
  const std::string result = operand_text(context, index, opline.result_type, opline.result, false);
  if (!result.empty()) text.append(text.empty() ? "=> " : " => ").append(result);
  return text;
}

}  // namespace hotline::php
