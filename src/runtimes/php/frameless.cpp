#include "runtimes/php/frameless.h"

namespace hotline::php {

// The two tables are in Zend/zend_frameless_function.h, and are filled as PHP starts.
const FramelessCalls::Callee* FramelessCalls::find(const Opline& opline) {
  constexpr uint32_t kMaxFunctions = 4096;
  if (vm_.variables.frameless_functions == 0 || opline.extended_value >= kMaxFunctions ||
      !opcode_name(opline.opcode).starts_with("ZEND_FRAMELESS_ICALL")) {
    return nullptr;
  }
  if (const auto known = callees_.find(opline.extended_value); known != callees_.end()) return &known->second;
  const Memory& memory = late_.memory();
  const auto entry_of = [&](Address table) {
    const Address entries = memory.read<Address>(table).value_or(0);
    return memory.read<Address>(entries + sizeof(Address) * opline.extended_value).value_or(0);
  };
  const auto start = memory.read<FunctionStart>(entry_of(vm_.variables.frameless_functions));
  const auto name = start && start->type == FunctionStart::builtin ? read_string(late_.reader(), start->name)
                                                                   : std::nullopt;
  if (!name) return nullptr;
  return &(callees_[opline.extended_value] = {functions_.find({.name = *name}),
                                              entry_of(vm_.variables.frameless_handlers)});
}

Function* FramelessCalls::callee(const Opline& opline) {
  const Callee* found = find(opline);
  return found != nullptr ? found->function.get() : nullptr;
}

Address FramelessCalls::code(const Opline& opline) {
  const Callee* found = find(opline);
  return found != nullptr ? found->code : 0;
}

}  // namespace hotline::php
