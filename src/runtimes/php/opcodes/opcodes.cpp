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
enum ValueType : uint8_t { kLong = 4, kDouble, kString };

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

uint8_t jumps_of(const Opline& opline) {
  const auto [name, jumps] = kOpcodes[opline.opcode];
  return jumps != 0 && (opline.extended_value & kLastCatch) != 0 && name == "ZEND_CATCH" ? 0 : jumps;
}

int64_t jump_target(uint32_t index, uint32_t offset) {
  return int64_t{index} + static_cast<int32_t>(offset) / int64_t{sizeof(Opline)};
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

// Every opline of every sampled function passes through here, so it writes in place.
class OperandWriter {
 public:
  OperandWriter(const OperandContext& context, uint32_t index) : context_(context), index_(index) {}

  std::string take() { return std::move(text_); }

  void jump(uint32_t offset) {
    begin(", ");
    number('@', jump_target(index_, offset));
  }

  // Constants and jumps are byte offsets from their own opline; variables are offsets into the frame.
  void operand(uint8_t type, uint32_t operand, bool is_name, std::string_view separator = ", ") {
    const uint8_t kind = type & kOperandTypeMask;
    if (!std::has_single_bit(kind)) return;
    begin(separator);
    const uint32_t slot = operand / sizeof(Zval) - kFirstSlot;
    if (kind == kConstant) {
      constant(context_.oplines + index_ * sizeof(Opline) + static_cast<int32_t>(operand), is_name);
    } else if (kind == kVariable) {
      const auto name = read_value<uint64_t>(context_.read, context_.variable_names + uint64_t{slot} * 8);
      (text_ += '$') += context_.name_at(name.value_or(0)).value_or("?");
    } else {
      number(kind == kTemporary ? 'T' : 'V', slot);
    }
  }

  void result(uint8_t type, uint32_t offset) {
    if (text_.empty() && std::has_single_bit<uint8_t>(type & kOperandTypeMask)) {
      text_ = "=>";
      return operand(type, offset, false, " ");
    }
    operand(type, offset, false, " => ");
  }

 private:
  void begin(std::string_view separator) {
    if (!text_.empty()) text_ += separator;
  }

  void number(auto value) {
    char digits[32];
    text_.append(digits, std::to_chars(digits, std::end(digits), value).ptr - digits);
  }

  void number(char prefix, int64_t value) {
    text_ += prefix;
    number(value);
  }

  void constant(uint64_t address, bool is_name) {
    constexpr std::string_view kNames[] = {"constant", "null", "false", "true", "", "", "string", "array"};
    const Zval zval = read_value<Zval>(context_.read, address).value_or(Zval{});
    if (zval.type == kLong) return number(static_cast<int64_t>(zval.value));
    if (zval.type == kDouble) return number(std::bit_cast<double>(zval.value));
    const auto name = zval.type == kString && is_name ? context_.name_at(zval.value) : std::nullopt;
    text_ += name.value_or(kNames[zval.type < std::size(kNames) ? zval.type : 0]);
  }

  const OperandContext& context_;
  const uint32_t index_;
  std::string text_;
};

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

bool may_jump(const Opline& opline, uint32_t index, uint32_t target) {
  const uint8_t jumps = jumps_of(opline);
  const auto leads_there = [&](uint8_t field, uint32_t offset) {
    return (jumps & field) != 0 && jump_target(index, offset) == target;
  };
  return leads_there(kJumpIn1, opline.op1) || leads_there(kJumpIn2, opline.op2) ||
         leads_there(kJumpInExtended, opline.extended_value);
}

std::string operands_text(const OperandContext& context, const Opline& opline, uint32_t index) {
  const uint8_t jumps = jumps_of(opline);
  const NamingOperands naming = naming_operands(opline.opcode);
  OperandWriter out(context, index);
  (jumps & kJumpIn1) != 0 ? out.jump(opline.op1) : out.operand(opline.op1_type, opline.op1, naming.op1);
  (jumps & kJumpIn2) != 0 ? out.jump(opline.op2) : out.operand(opline.op2_type, opline.op2, naming.op2);
  if ((jumps & kJumpInExtended) != 0) out.jump(opline.extended_value);
  out.result(opline.result_type, opline.result);
  return out.take();
}

}  // namespace hotline::php
