#include "runtimes/hotspot/vm/interpreter.h"

#include <numeric>

#include "java/bytecode.h"
#include "java/opcodes.h"

namespace hotline::hotspot {
namespace {

// The VM's own bytecodes (share/interpreter/bytecodes.cpp), by how their names end. Their numbers differ
// between versions, and come from the codelets. A fused one replaces only its first instruction.
constexpr std::pair<std::string_view, std::string_view> kRewrites[] = {
    {"getfield", "getfield"},
    {"putfield", "putfield"},
    {"aload_0", "aload_0"},
    {"access_0", "aload_0"},
    {"iload", "iload"},
    {"iload2", "iload"},
    {"icaload", "iload"},
    {"invokevfinal", "invokevirtual"},
    {"invokehandle", "invokevirtual"},
    {"linearswitch", "lookupswitch"},
    {"binaryswitch", "lookupswitch"},
    {"aldc", "ldc"},
    {"aldc_w", "ldc_w"},
    {"return_register_finalizer", "return"},
};

std::optional<uint8_t> rewritten_from(std::string_view name) {
  for (const auto& [ending, original] : kRewrites) {
    if (name.ends_with(ending)) return java::opcode_named(original);
  }
  return std::nullopt;
}

}  // namespace

void Interpreter::read_once(const Vm& vm) {
  constexpr size_t kMostCodelets = 2048;
  if (!codelets_.empty()) return;
  std::vector<Codelet> codelets;
  const InterpreterLayout& layout = vm.layout.interpreter;
  std::iota(originals_.begin(), originals_.end(), 0);
  const Address queue = vm.variable(layout.queue);
  const Address first = vm.memory.get(queue, layout.queue_start);
  const Address end = first + vm.memory.get(queue, layout.queue_size);
  for (Address start = first; start < end; start = codelets.back().end) {
    const int64_t size = vm.memory.get(start, layout.codelet_size);
    require(size > 0 && codelets.size() < kMostCodelets);
    const std::string name = vm.memory.text(vm.memory.get(start, layout.codelet_name));
    const bool follows_deopt = name.starts_with("deoptimization");
    codelets.push_back({.start = start,
                        .end = start + size,
                        .name = name,
                        .is_returned_to = follows_deopt || name.find("return entry") != std::string::npos,
                        .follows_deopt = follows_deopt,
                        .enters_method = name.starts_with("method entry")});
    const int64_t opcode = vm.memory.get(start, layout.codelet_bytecode);
    if (opcode >= java::kOpcodeCount && opcode < 256) {
      originals_[opcode] = rewritten_from(name).value_or(opcode);
    }
    Codelet& codelet = codelets.back();
    // One that fuses different instructions points at each in turn.
    const bool is_mixed = name.ends_with("access_0") || name.ends_with("icaload");
    if (opcode >= 0 && opcode < 256 && !is_mixed)
      codelet.first_opcode = codelet.last_opcode = originals_[opcode];
    if (name.starts_with("invoke return")) {
      codelet.first_opcode = java::kInvokevirtual;
      codelet.last_opcode = java::kInvokedynamic;
    }
  }
  codelets_ = std::move(codelets);
}

const Codelet* Interpreter::codelet_at(Address address) const {
  const auto found = std::ranges::upper_bound(codelets_, address, {}, &Codelet::end);
  return found != codelets_.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace hotline::hotspot
