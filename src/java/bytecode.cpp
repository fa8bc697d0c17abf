#include "java/bytecode.h"

#include <fmt/core.h>

#include <array>

#include "base/byte_reader.h"
#include "java/opcodes.h"

namespace hotline::java {
namespace {

// What follows an opcode.
enum class Operands : uint8_t {
  none,
  local,           // u1: a local variable.
  signed_byte,     // s1
  signed_short,    // s2
  short_constant,  // u1: an index into the constant pool.
  constant,        // u2: likewise.
  increment,       // u1 local variable, s1 step.
  branch,          // s2: a distance from the opcode.
  far_branch,      // s4: likewise.
  array_type,      // u1
  interface_call,  // u2 constant, u1 argument slots, a zero.
  dynamic_call,    // u2 constant, two zeros.
  dimensions,      // u2 constant, u1 count.
  table_switch,
  lookup_switch,
  wide,
};
using enum Operands;

struct OpcodeInfo {
  std::string_view name;
  Operands operands{};
};

// clang-format off
constexpr std::array<OpcodeInfo, 256> kOpcodes{{
    {"nop"}, {"aconst_null"}, {"iconst_m1"}, {"iconst_0"}, {"iconst_1"}, {"iconst_2"}, {"iconst_3"},
    {"iconst_4"}, {"iconst_5"}, {"lconst_0"}, {"lconst_1"}, {"fconst_0"}, {"fconst_1"}, {"fconst_2"},
    {"dconst_0"}, {"dconst_1"}, {"bipush", signed_byte}, {"sipush", signed_short}, {"ldc", short_constant},
    {"ldc_w", constant}, {"ldc2_w", constant}, {"iload", local}, {"lload", local}, {"fload", local},
    {"dload", local}, {"aload", local}, {"iload_0"}, {"iload_1"}, {"iload_2"}, {"iload_3"}, {"lload_0"},
    {"lload_1"}, {"lload_2"}, {"lload_3"}, {"fload_0"}, {"fload_1"}, {"fload_2"}, {"fload_3"}, {"dload_0"},
    {"dload_1"}, {"dload_2"}, {"dload_3"}, {"aload_0"}, {"aload_1"}, {"aload_2"}, {"aload_3"}, {"iaload"},
    {"laload"}, {"faload"}, {"daload"}, {"aaload"}, {"baload"}, {"caload"}, {"saload"}, {"istore", local},
    {"lstore", local}, {"fstore", local}, {"dstore", local}, {"astore", local}, {"istore_0"}, {"istore_1"},
    {"istore_2"}, {"istore_3"}, {"lstore_0"}, {"lstore_1"}, {"lstore_2"}, {"lstore_3"}, {"fstore_0"},
    {"fstore_1"}, {"fstore_2"}, {"fstore_3"}, {"dstore_0"}, {"dstore_1"}, {"dstore_2"}, {"dstore_3"},
    {"astore_0"}, {"astore_1"}, {"astore_2"}, {"astore_3"}, {"iastore"}, {"lastore"}, {"fastore"},
    {"dastore"}, {"aastore"}, {"bastore"}, {"castore"}, {"sastore"}, {"pop"}, {"pop2"}, {"dup"}, {"dup_x1"},
    {"dup_x2"}, {"dup2"}, {"dup2_x1"}, {"dup2_x2"}, {"swap"}, {"iadd"}, {"ladd"}, {"fadd"}, {"dadd"},
    {"isub"}, {"lsub"}, {"fsub"}, {"dsub"}, {"imul"}, {"lmul"}, {"fmul"}, {"dmul"}, {"idiv"}, {"ldiv"},
    {"fdiv"}, {"ddiv"}, {"irem"}, {"lrem"}, {"frem"}, {"drem"}, {"ineg"}, {"lneg"}, {"fneg"}, {"dneg"},
    {"ishl"}, {"lshl"}, {"ishr"}, {"lshr"}, {"iushr"}, {"lushr"}, {"iand"}, {"land"}, {"ior"}, {"lor"},
    {"ixor"}, {"lxor"}, {"iinc", increment}, {"i2l"}, {"i2f"}, {"i2d"}, {"l2i"}, {"l2f"}, {"l2d"}, {"f2i"},
    {"f2l"}, {"f2d"}, {"d2i"}, {"d2l"}, {"d2f"}, {"i2b"}, {"i2c"}, {"i2s"}, {"lcmp"}, {"fcmpl"}, {"fcmpg"},
    {"dcmpl"}, {"dcmpg"}, {"ifeq", branch}, {"ifne", branch}, {"iflt", branch}, {"ifge", branch},
    {"ifgt", branch}, {"ifle", branch}, {"if_icmpeq", branch}, {"if_icmpne", branch}, {"if_icmplt", branch},
    {"if_icmpge", branch}, {"if_icmpgt", branch}, {"if_icmple", branch}, {"if_acmpeq", branch},
    {"if_acmpne", branch}, {"goto", branch}, {"jsr", branch}, {"ret", local}, {"tableswitch", table_switch},
    {"lookupswitch", lookup_switch}, {"ireturn"}, {"lreturn"}, {"freturn"}, {"dreturn"}, {"areturn"},
    {"return"}, {"getstatic", constant}, {"putstatic", constant}, {"getfield", constant},
    {"putfield", constant}, {"invokevirtual", constant}, {"invokespecial", constant},
    {"invokestatic", constant}, {"invokeinterface", interface_call}, {"invokedynamic", dynamic_call},
    {"new", constant}, {"newarray", array_type}, {"anewarray", constant}, {"arraylength"}, {"athrow"},
    {"checkcast", constant}, {"instanceof", constant}, {"monitorenter"}, {"monitorexit"}, {"wide", wide},
    {"multianewarray", dimensions}, {"ifnull", branch}, {"ifnonnull", branch}, {"goto_w", far_branch},
    {"jsr_w", far_branch},
}};
// clang-format on
static_assert(kOpcodes[kOpcodeCount - 1].name == "jsr_w");

// A switch's operands begin at the next multiple of four.
size_t switch_padding(size_t index) { return 3 - index % 4; }

int64_t int_at(Bytes code, size_t index) {
  const Bytes bytes = slice(code, index, 4);
  return bytes.empty() ? 0 : ByteReader(bytes, std::endian::big).read<int32_t>();
}

// May pass the end of the code; 0 for operands that make no sense.
size_t claimed_length(Bytes code, size_t index) {
  const size_t aligned = 1 + switch_padding(index);
  switch (kOpcodes[code[index]].operands) {
    case none:
      return 1;
    case local:
    case signed_byte:
    case short_constant:
    case array_type:
      return 2;
    case signed_short:
    case constant:
    case increment:
    case branch:
      return 3;
    case dimensions:
      return 4;
    case far_branch:
    case interface_call:
    case dynamic_call:
      return 5;
    case table_switch: {
      const int64_t cases = int_at(code, index + aligned + 8) - int_at(code, index + aligned + 4) + 1;
      return cases > 0 ? aligned + 12 + 4 * cases : 0;
    }
    case lookup_switch: {
      const int64_t cases = int_at(code, index + aligned + 4);
      return cases >= 0 ? aligned + 8 + 8 * cases : 0;
    }
    case wide: {
      const Operands widened = index + 1 < code.size() ? kOpcodes[code[index + 1]].operands : none;
      return widened == increment ? 6 : widened == local ? 4 : 0;
    }
  }
  return 0;
}

std::string switch_text(ByteReader& in, int64_t index, Operands kind) {
  constexpr int kMostShown = 16;
  in.skip(switch_padding(index));
  const int64_t otherwise = index + in.read<int32_t>();
  int64_t key = in.read<int32_t>();
  if (kind == table_switch) in.skip(4);
  std::string text;
  for (int shown = 0; !in.at_end() && shown < kMostShown; ++shown, ++key) {
    if (kind == lookup_switch) key = in.read<int32_t>();
    text += fmt::format("{}: {}, ", key, index + in.read<int32_t>());
  }
  return fmt::format("{}{}default: {}", text, in.at_end() ? "" : "..., ", otherwise);
}

std::string wide_text(ByteReader& in) {
  const std::string_view name = kOpcodes[in.u8()].name;
  const std::string text = fmt::format("{} {}", name, in.u16());
  return in.at_end() ? text : fmt::format("{}, {}", text, in.read<int16_t>());
}

std::string array_type_text(uint8_t type) {
  constexpr uint8_t kFirst = 4;
  constexpr std::array kNames{"boolean", "char", "float", "double", "byte", "short", "int", "long"};
  return type >= kFirst && type < kFirst + kNames.size() ? kNames[type - kFirst] : std::to_string(type);
}

std::string operand_text(Bytes instruction, int64_t index, const ConstantNamer& name_constant) {
  ByteReader in(instruction, std::endian::big);
  const uint8_t opcode = in.u8();
  switch (const Operands kind = kOpcodes[opcode].operands) {
    case none:
      return {};
    case local:
      return std::to_string(in.u8());
    case signed_byte:
      return std::to_string(in.read<int8_t>());
    case signed_short:
      return std::to_string(in.read<int16_t>());
    case short_constant:
      return name_constant(in.u8());
    case constant:
    case interface_call:
    case dynamic_call:
      return name_constant(in.u16());
    case dimensions:
      return fmt::format("{}, {}", name_constant(in.u16()), instruction[3]);
    case increment:
      return fmt::format("{}, {}", instruction[1], static_cast<int8_t>(instruction[2]));
    case branch:
      return std::to_string(index + in.read<int16_t>());
    case far_branch:
      return std::to_string(index + in.read<int32_t>());
    case array_type:
      return array_type_text(in.u8());
    case table_switch:
    case lookup_switch:
      return switch_text(in, index, kind);
    case wide:
      return wide_text(in);
  }
  return {};
}

}  // namespace

std::string_view opcode_name(uint8_t opcode) { return kOpcodes[opcode].name; }

std::optional<uint8_t> opcode_named(std::string_view name) {
  for (int opcode = 0; opcode < kOpcodeCount; ++opcode) {
    if (kOpcodes[opcode].name == name) return opcode;
  }
  return std::nullopt;
}

size_t instruction_length(Bytes code, size_t index) {
  if (index >= code.size() || code[index] >= kOpcodeCount) return 0;
  const size_t length = claimed_length(code, index);
  return length <= code.size() - index ? length : 0;
}

bool leads_to(Bytes code, size_t index, size_t next) {
  const size_t end = index + instruction_length(code, index);
  if (end == index) return false;
  const uint8_t opcode = code[index];
  const auto is_target = [&](size_t at) { return index + int_at(code, at) == next; };
  switch (const Operands kind = kOpcodes[opcode].operands) {
    case branch:
      return index + static_cast<int16_t>(code[index + 1] << 8 | code[index + 2]) == next ||
             (end == next && opcode != kGoto && opcode != kJsr);
    case far_branch:
      return is_target(index + 1);
    case table_switch:
    case lookup_switch: {
      // The default comes first, and the first case three words later.
      const size_t first = index + 1 + switch_padding(index);
      for (size_t at = first + 12; at < end; at += kind == table_switch ? 4 : 8) {
        if (is_target(at)) return true;
      }
      return is_target(first);
    }
    default:
      return end == next && opcode != kRet && opcode != kAthrow && (opcode < kIreturn || opcode > kReturn);
  }
}

// As in HotSpot, the first row that starts exactly there wins, and else the last of the nearest before.
uint32_t line_at(std::span<const LineEntry> lines, uint32_t index) {
  LineEntry best;
  for (const LineEntry& entry : lines) {
    if (entry.start == index) return entry.line;
    if (entry.start < index && entry.start >= best.start) best = entry;
  }
  return best.line;
}

uint32_t first_line(std::span<const LineEntry> lines) {
  return lines.empty() ? 0 : std::ranges::min(lines, {}, &LineEntry::line).line;
}

std::vector<SiteInstruction> disassemble(Bytes code, std::span<const LineEntry> lines,
                                         const ConstantNamer& name_constant) {
  std::vector<LineEntry> sorted(lines.begin(), lines.end());
  std::ranges::stable_sort(sorted, {}, &LineEntry::start);
  size_t count = 0;
  for (size_t index = 0, length = 0; (length = instruction_length(code, index)) != 0; index += length)
    ++count;
  std::vector<SiteInstruction> body;
  body.reserve(count);
  auto from = sorted.begin();
  auto to = sorted.begin();
  for (size_t index = 0, length = 0; (length = instruction_length(code, index)) != 0; index += length) {
    // Only the rows that this instruction passes, and the one before them, can give its line.
    while (to != sorted.end() && to->start <= index) ++to;
    body.push_back({.index = static_cast<int32_t>(index),
                    .line = line_at({from, to}, index),
                    .opcode = std::string(opcode_name(code[index])),
                    .operands = operand_text(code.subspan(index, length), index, name_constant)});
    if (from != to) from = to - 1;
  }
  return body;
}

}  // namespace hotline::java
