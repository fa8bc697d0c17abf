#include "runtimes/hotspot/methods/method_reader.h"

#include <absl/hash/hash.h>

#include <bit>

#include "base/byte_reader.h"
#include "java/names.h"
#include "java/opcodes.h"
#include "runtimes/hotspot/methods/kotlin_lines.h"
#include "runtimes/hotspot/vm/compressed_reader.h"

namespace hotline::hotspot {
namespace {

// A ConstMethod's flags.
constexpr uint64_t kHasLines = 0x01;
constexpr uint64_t kHasCheckedExceptions = 0x02;
constexpr uint64_t kHasLocalVariables = 0x04;
constexpr uint64_t kHasHandlers = 0x08;
constexpr uint64_t kHasGenericSignature = 0x10;
constexpr uint64_t kHasParameters = 0x20;
constexpr uint64_t kIsOverpass = 0x40;       // The VM made it up, to throw an error.
constexpr uint64_t kHasAnnotations = 0x780;  // Of four kinds.

constexpr uint8_t kBreakpoint = 0xca;

}  // namespace

std::vector<java::LineEntry> decode_lines(Bytes table, uint8_t excluded_bytes) {
  constexpr uint8_t kLongSteps = 0xff;
  CompressedReader in(table, excluded_bytes);
  std::vector<java::LineEntry> lines;
  java::LineEntry entry;
  while (const uint8_t steps = in.byte()) {
    entry.start += steps == kLongSteps ? in.signed_number() : steps >> 3;
    entry.line += steps == kLongSteps ? in.signed_number() : steps & 7;
    lines.push_back(entry);
  }
  return lines;
}

ConstantPool& MethodReader::pool_at(Address address) {
  if (const auto known = pools_.find(address); known != pools_.end()) return known->second;
  // Made first: Abseil's maps do not survive a constructor that throws.
  return pools_.emplace(address, ConstantPool(vm_, address)).first->second;
}

MethodFacts MethodReader::read(Address method) {
  constexpr uint64_t kMostWords = 1 << 17;
  const MethodLayout& layout = vm_.layout.method;
  const Address const_method = vm_.memory.get(method, layout.const_method);
  const auto get = [&](Field field) -> uint64_t { return vm_.memory.get(const_method, field); };
  MethodFacts facts{.constants = get(layout.constants), .code_start = const_method + layout.header_size};
  const Address code_end = facts.code_start + get(layout.code_size);
  const Address end = const_method + get(layout.words) * sizeof(Address);
  require(get(layout.words) <= kMostWords && code_end <= end);

  ConstantPool& pool = pool_at(facts.constants);
  const std::string signature = pool.utf8(get(layout.signature_index));
  require(signature.starts_with('('));
  const bool overloaded = is_overloaded(method, pool);
  facts.name = java::method_name(pool.class_name(), pool.utf8(get(layout.name_index)), signature, overloaded);
  facts.file = java::source_file_path(pool.class_name(), pool.source_file());
  facts.package = java::package_name(pool.class_name());
  if ((get(layout.flags) & kHasLines) != 0) {
    facts.lines = decode_lines(vm_.memory.bytes(code_end, end), vm_.layout.excluded_bytes);
  }
  if (facts.file.ends_with(".kt")) {
    charge_copies_to_calls(facts.lines, find_kotlin_copies(end, get(layout.flags), pool));
  }
  facts.code = vm_.memory.bytes(facts.code_start, code_end);
  remove_breakpoints(const_method, pool, facts.code);
  undo_rewriting(pool, facts.code);
  return facts;
}

size_t MethodReader::read_identity(Address method) const {
  const Layout& layout = vm_.layout;
  const Address const_method = vm_.memory.get(method, layout.method.const_method);
  const auto get = [&](Field field) -> uint64_t { return vm_.memory.get(const_method, field); };
  const Address pool = get(layout.method.constants);
  const auto symbol = [&](Field index) {
    return vm_.memory.word(pool + layout.pool.header_size + get(index) * sizeof(Address));
  };
  // Bytecode is rewritten as it runs; the tables after it are not.
  const std::vector<uint8_t> tables =
      vm_.memory.bytes(const_method + layout.method.header_size + get(layout.method.code_size),
                       const_method + get(layout.method.words) * sizeof(Address));
  return absl::HashOf(const_method, vm_.memory.get(pool, layout.pool.holder),
                      symbol(layout.method.name_index), symbol(layout.method.signature_index), tables);
}

// A class's methods are sorted by the addresses of their names, of which the VM keeps one copy each.
bool MethodReader::is_overloaded(Address method, const ConstantPool& pool) const {
  const Layout& layout = vm_.layout;
  const auto get = [&](Address each, Field field) {
    return vm_.memory.get(vm_.memory.get(each, layout.method.const_method), field);
  };
  const auto name_of = [&](Address each) {
    return vm_.memory.word(get(each, layout.method.constants) + layout.pool.header_size +
                           get(each, layout.method.name_index) * sizeof(Address));
  };
  const Address list = vm_.memory.get(pool.holder(), layout.klass.methods);
  require(vm_.memory.value<uint32_t>(list) <= UINT16_MAX);
  const auto methods = vm_.memory.array<Address>(list);
  const Address name = name_of(method);
  // Each probe of a search reads pages. Only a method that has been redefined, or made up, is not listed.
  auto first = std::ranges::find(methods, method);
  if (first == methods.end()) first = std::ranges::lower_bound(methods, name, {}, name_of);
  while (first != methods.begin() && name_of(first[-1]) == name) --first;
  int declared = 0;
  for (; declared < 2 && first != methods.end() && name_of(*first) == name; ++first) {
    if ((get(*first, layout.method.flags) & kIsOverpass) == 0) ++declared;
  }
  return declared > 1;
}

// A ConstMethod's tables are found from its end: a pointer for each kind of annotation, a signature's
// index, then tables of shorts, each with its length after it (share/oops/constMethod.hpp).
std::vector<uint32_t> MethodReader::find_kotlin_copies(Address end, uint64_t flags,
                                                       ConstantPool& pool) const {
  struct LocalVariable {
    uint16_t start, length, name, descriptor, signature, slot;
  };
  constexpr std::pair<uint64_t, size_t> kRowSizes[] = {{kHasParameters, 4},
                                                       {kHasCheckedExceptions, 2},
                                                       {kHasHandlers, 8},
                                                       {kHasLocalVariables, sizeof(LocalVariable)}};
  if ((flags & kHasLocalVariables) == 0) return {};
  Address table = end - std::popcount(flags & kHasAnnotations) * sizeof(Address);
  if ((flags & kHasGenericSignature) != 0) table -= sizeof(uint16_t);
  size_t rows = 0;
  for (const auto& [flag, row_size] : kRowSizes) {
    if ((flags & flag) == 0) continue;
    rows = vm_.memory.value<uint16_t>(table - sizeof(uint16_t));
    table -= sizeof(uint16_t) + rows * row_size;
  }
  std::vector<uint32_t> starts;
  for (const LocalVariable& variable : vm_.memory.values<LocalVariable>(table, rows)) {
    if (pool.utf8(variable.name).starts_with(kKotlinCopyMarker)) starts.push_back(variable.start);
  }
  return starts;
}

void MethodReader::remove_breakpoints(Address const_method, const ConstantPool& pool,
                                      std::span<uint8_t> code) const {
  constexpr int kMostBreakpoints = 1000;
  const ClassLayout& layout = vm_.layout.klass;
  const VmMemory& memory = vm_.memory;
  Address each = layout.breakpoints ? memory.get(pool.holder(), layout.breakpoints) : 0;
  for (int count = 0; each != 0 && count < kMostBreakpoints; ++count) {
    const uint64_t index = memory.get(each, layout.breakpoint_index);
    if (index < code.size() && code[index] == kBreakpoint &&
        memory.get(each, layout.breakpoint_name) == memory.get(const_method, vm_.layout.method.name_index) &&
        memory.get(each, layout.breakpoint_signature) ==
            memory.get(const_method, vm_.layout.method.signature_index)) {
      code[index] = memory.get(each, layout.breakpoint_opcode);
    }
    each = memory.get(each, layout.breakpoint_next);
  }
}

void MethodReader::undo_rewriting(const ConstantPool& pool, std::span<uint8_t> code) const {
  for (size_t index = 0; index < code.size();) {
    const uint8_t in_memory = code[index];
    code[index] = interpreter_.original_opcode(in_memory);
    const size_t length = java::instruction_length(code, index);
    require(length != 0);
    restore_operand(pool, code[index] != in_memory, code.subspan(index, length));
    index += length;
  }
}

// Linking points operands at the constant pool's cache, in this machine's byte order
// (share/interpreter/rewriter.cpp).
void MethodReader::restore_operand(const ConstantPool& pool, bool was_rewritten,
                                   std::span<uint8_t> instruction) const {
  const ConstantPoolLayout& layout = vm_.layout.pool;
  ByteReader in(instruction);
  const uint8_t opcode = in.u8();
  uint16_t constant = 0;
  if (opcode == java::kLdc && was_rewritten) {
    instruction[1] = pool.referenced_constant(in.u8());
    return;
  }
  if (opcode == java::kLdcW && was_rewritten) {
    constant = pool.referenced_constant(in.u16());
  } else if (opcode == java::kInvokedynamic) {
    const int32_t operand = in.read<int32_t>();  // Inverted until JDK 23.
    constant = pool.cached_constant(layout.call_sites, operand < 0 ? ~operand : operand);
  } else if (opcode >= java::kGetstatic && opcode < java::kInvokedynamic) {
    constant = pool.cached_constant(opcode < java::kInvokevirtual ? layout.fields : layout.methods, in.u16());
  } else {
    return;
  }
  instruction[1] = constant >> 8;
  instruction[2] = constant;
}

const std::string& MethodReader::read_origin(const MethodFacts& method) {
  const Address klass = pool_at(method.constants).holder();
  std::string& origin = origins_[klass];
  if (origin.empty()) origin = origin_reader_.of(klass, method.package);
  return origin;
}

std::vector<SiteInstruction> MethodReader::read_body(const MethodFacts& method) {
  ConstantPool& pool = pool_at(method.constants);
  return java::disassemble(method.code, method.lines,
                           [&](uint16_t constant) { return pool.describe(constant); });
}

}  // namespace hotline::hotspot
