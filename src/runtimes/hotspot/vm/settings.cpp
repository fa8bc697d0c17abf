#include "runtimes/hotspot/vm/settings.h"

namespace hotline::hotspot {

Settings::Settings(const Vm& vm) {
  constexpr uint64_t kMostFlags = 10'000;
  const std::map<std::string_view, bool*> wanted{
      {"UseCompiler", &uses_compiler},
      {"DebugNonSafepoints", &debug_non_safepoints},
      {"UseJVMCICompiler", &uses_jvmci_compiler},
      {"UseCompressedOops", &compressed_oops},
      {"UseCompressedClassPointers", &compressed_class_pointers},
      {"UseCompactObjectHeaders", &compact_headers},
      {"UseZGC", &uses_zgc},
  };
  const FlagLayout& layout = vm.layout.flag;
  const uint64_t count = vm.variable(layout.count);
  require(count < kMostFlags);
  Address flag = vm.variable(layout.table);
  // The last row only ends the table.
  for (uint64_t index = 0; index + 1 < count; ++index, flag += layout.size) {
    const auto found = wanted.find(vm.memory.text(vm.memory.get(flag, layout.name)));
    if (found != wanted.end())
      *found->second = vm.memory.value<uint8_t>(vm.memory.get(flag, layout.value)) != 0;
  }

  constexpr size_t kLongestProgram = 4096;
  const Address command = vm.variable(vm.layout.java_command);
  while (program.size() < kLongestProgram) {
    const char next = vm.memory.read<char>(command + program.size()).value_or(0);
    if (next == 0 || next == ' ') break;
    program += next;
  }
}

}  // namespace hotline::hotspot
