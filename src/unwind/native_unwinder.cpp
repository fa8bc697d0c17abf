#include "unwind/native_unwinder.h"

#include "binary/debug_files.h"
#include "unwind/collector.h"
#include "unwind/dwarf_expression.h"

namespace hotline {
namespace {

std::shared_ptr<UnwindTable> unwind_table_of(Image& image) {
  return image.facts<UnwindTable>([&]() -> std::shared_ptr<UnwindTable> {
    if (!image.elf || !image.elf->is_x86_64()) return nullptr;
    return std::make_shared<UnwindTable>(
        image.elf, [elf = image.elf, opener = image.file_opener()] { return find_debug_file(*elf, opener); });
  });
}

Step arrive_at_caller(Walk& walk, Address return_address, Address caller_sp) {
  if (return_address == 0) return Step::ended;  // How some thread and fiber libraries mark the root.
  walk.return_to(return_address, caller_sp);
  return Step::stepped;
}

Step apply_simple_rule(Walk& walk, const UnwindRule& rule) {
  Registers& registers = walk.registers();
  if (rule.cfa_register == static_cast<uint8_t>(kFramePointer) && !registers.get(kFramePointer))
      [[unlikely]] {
    registers.set_or_forget(kFramePointer, recover_frame_pointer(walk));
  }
  const auto base = registers.get(static_cast<Register>(rule.cfa_register));
  if (!base) return walk.truncate("a register that unwinding needs is not known");
  const Address cfa = *base + rule.offset;
  if (cfa <= walk.sp()) return walk.truncate("the stack does not match the unwind tables");
  const auto return_address = walk.memory().word(cfa - 8);
  if (!return_address) return walk.truncate_unreadable(cfa - 8);

  for (size_t i = 0; i < rule.slots.size(); ++i) {
    const Address slot = cfa + 8 * rule.slots[i];
    // Below the stack pointer, an epilogue has popped it already: compilers do not bother to say so.
    if (rule.slots[i] == 0 || slot < walk.sp()) continue;
    registers.set_or_forget(kCalleeSaved[i], walk.memory().word(slot));
  }
  return arrive_at_caller(walk, *return_address, cfa);
}

Step apply_general_rule(Walk& walk, const GeneralUnwindRule& rule) {
  const Registers callee = walk.registers();
  const auto cfa = evaluate(rule.cfa, callee, walk.memory(), std::nullopt);
  Registers caller = callee;
  caller.set_or_forget(kStackPointer, cfa);
  for (int column = 0; column < kRegisterCount; ++column) {
    if (rule.registers[column].empty()) continue;
    caller.set_or_forget(static_cast<Register>(column),
                         evaluate(rule.registers[column], callee, walk.memory(), cfa));
  }
  if (!caller.get(kProgramCounter) || !caller.get(kStackPointer)) {
    return cfa ? walk.truncate_unreadable(*cfa) : walk.truncate("an unwind expression cannot be evaluated");
  }
  if (caller.sp() == callee.sp() && caller.pc() == callee.pc()) {
    return walk.truncate("the stack does not match the unwind tables");
  }
  walk.resume_at(caller);
  return rule.is_signal_frame ? Step::stepped : arrive_at_caller(walk, caller.pc(), caller.sp());
}

}  // namespace

const NativeUnwinder::KnownAddress& NativeUnwinder::look_up(const Mapping& mapping, Address address) {
  const ElfAddress elf_address = mapping.to_elf(address);
  const auto [entry, is_new] = known_.try_emplace({raw(elf_address), mapping.image->serial});
  if (!is_new) [[likely]]
    return entry->second;
  KnownAddress& known = entry->second;
  const auto earlier = unsettled_.extract(entry->first);
  known.location = earlier ? earlier.mapped().location
                           : collector_.add_location(NativeAddress{mapping.image, elf_address});
  const auto table = unwind_table_of(*mapping.image);
  if (table) known.rule = table->rule(elf_address);
  if (!table || known.rule.kind != UnwindRule::Kind::none || !table->is_reading_debug_file()) return known;
  return unsettled_.insert(known_.extract(entry)).position->second;
}

LocationId NativeUnwinder::locate(const Mapping* mapping, Address address) {
  if (mapping == nullptr) return collector_.location(no_code_);
  if (mapping->image) return look_up(*mapping, address).location;
  return collector_.location(mapping->uncertain ? changing_code_ : generated_code_);
}

Step NativeUnwinder::step(Walk& walk) {
  const Mapping* mapping = walk.mapping();
  if (mapping == nullptr && !walk.frames().empty()) return walk.truncate("return address outside known code");
  const KnownAddress known = mapping != nullptr && mapping->image
                                 ? look_up(*mapping, walk.code_address())
                                 : KnownAddress{locate(mapping, walk.code_address())};
  walk.frames().push_back({.location = known.location, .mapping = mapping, .pc = walk.pc(), .sp = walk.sp()});

  if (known.rule.kind == UnwindRule::Kind::simple) [[likely]]
    return apply_simple_rule(walk, known.rule);

  // Nothing calls the code that a signal handler returns to, so the byte before it is not its own.
  const bool was_returned_to = !walk.interrupted();
  const Address pc = walk.pc();
  const Step step = step_rarely(walk, mapping, known.rule);
  if (was_returned_to && step == Step::stepped && walk.interrupted())
    walk.frames().back().location = locate(mapping, pc);
  return step;
}

Step NativeUnwinder::step_rarely(Walk& walk, const Mapping* mapping, const UnwindRule& rule) {
  switch (rule.kind) {
    case UnwindRule::Kind::general:
      return apply_general_rule(walk, unwind_table_of(*mapping->image)->general_rule(rule));
    case UnwindRule::Kind::root:
      return Step::ended;
    case UnwindRule::Kind::switches:
      return walk.truncate("Go switched stacks, and the other was not copied");
    default:
      break;
  }
  // These may well have tables that we cannot see, and then the frame pointer would skip frames.
  if (mapping == nullptr || mapping->uncertain) return walk.truncate("the code is not known");
  if (mapping->image && !mapping->image->elf) return walk.truncate("the binary could not be read");
  if (mapping->image && is_planted_return_address(walk)) {
    walk.frames().back().location = look_up(*mapping, walk.pc()).location;
    return Step::ended;
  }
  return untabled_.step(walk);
}

}  // namespace hotline
