#include "runtimes/hotspot/vm/settings.h"

namespace hotline::hotspot {
namespace {

constexpr std::string_view kLineFlag = "DebugNonSafepoints";
constexpr std::string_view kRefillFlag = "FastTLABRefill";

std::vector<Address> flag_rows(const Vm& vm) {
  constexpr uint64_t kMostFlags = 10'000;
  const FlagLayout& layout = vm.layout.flag;
  const uint64_t count = vm.variable(layout.count);
  require(count > 0 && count < kMostFlags);
  // The last row only ends the table.
  std::vector<Address> rows(count - 1);
  Address next = vm.variable(layout.table);
  for (Address& row : rows) row = std::exchange(next, next + layout.size);
  return rows;
}

}  // namespace

Settings::Settings(const Vm& vm) {
  const std::map<std::string_view, bool*> wanted{
      {"UseCompiler", &uses_compiler},
      {kLineFlag, &debug_non_safepoints},
      {"UseJVMCICompiler", &uses_jvmci_compiler},
      {"UseCompressedOops", &compressed_oops},
      {"UseCompressedClassPointers", &compressed_class_pointers},
      {"UseCompactObjectHeaders", &compact_headers},
      {"UseZGC", &uses_zgc},
      {"ZGenerational", &has_generational_zgc},
      {"UseObjectMonitorTable", &has_monitor_table},
      {"UseTLAB", &uses_buffers},
      {"TieredCompilation", &is_tiered},
      {kRefillFlag, &refills_in_stubs},
  };
  const FlagLayout& layout = vm.layout.flag;
  for (const Address flag : flag_rows(vm)) {
    const auto found = wanted.find(vm.memory.text(vm.memory.get(flag, layout.name)));
    if (found == wanted.end()) continue;
    *found->second = vm.memory.value<uint8_t>(vm.memory.get(flag, layout.value)) != 0;
    if (found->first == kLineFlag) line_flag_row = flag;
    if (found->first == kRefillFlag) refill_flag_row = flag;
  }

  constexpr size_t kLongestProgram = 4096;
  const Address command = vm.variable(vm.layout.java_command);
  while (program.size() < kLongestProgram) {
    const char next = vm.memory.read<char>(command + program.size()).value_or(0);
    if (next == 0 || next == ' ') break;
    program += next;
  }
}

// share/runtime/flags/jvmFlag.hpp. The low four bits of a flag's attributes say who set it, and 0 is nobody.
// Its type is a name, or from JDK 16 a number.
std::optional<ByteChange> change_of_flag(const Vm& vm, Address row, bool to, const ElfFile& libjvm) {
  constexpr int64_t kOriginMask = 0xf;
  const FlagLayout& layout = vm.layout.flag;
  if (row == 0 || !layout.type || !layout.attributes) return std::nullopt;
  const Address value = vm.memory.get(row, layout.value);
  const int64_t type = vm.memory.get(row, layout.type);
  const bool is_boolean = layout.type.size == sizeof(Address) ? vm.memory.text(type) == "bool" : type == 0;
  const bool is_default = (vm.memory.get(row, layout.attributes) & kOriginMask) == 0;
  const bool is_variable = std::ranges::any_of(libjvm.segments(), [&](const ElfSegment& segment) {
    return segment.writable && value - vm.bias - raw(segment.address) < segment.memory_size;
  });
  const auto owners = std::ranges::count(
      flag_rows(vm), value, [&](Address each) -> Address { return vm.memory.get(each, layout.value); });
  if (!is_boolean || !is_default || !is_variable || owners != 1) return std::nullopt;
  return ByteChange{.address = value,
                    .from = static_cast<uint8_t>(!to),
                    .to = static_cast<uint8_t>(to),
                    .proof_address = row,
                    .proof = vm.memory.bytes(row, row + layout.size)};
}

}  // namespace hotline::hotspot
