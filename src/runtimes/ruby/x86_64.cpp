#include "runtimes/ruby/x86_64.h"

#include <map>

#include "binary/instruction_x86_64.h"
#include "unwind/code/instruction.h"

namespace hotline::ruby {
namespace {

ZydisRegister whole_register(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

// Runs moves, calls and jumps, and takes it that every test for null passes.
class GetterRun {
 public:
  GetterRun(const Memory& memory, Address function) : memory_(memory), pc_(function) {}

  std::vector<Load> run() && {
    constexpr int kMostSteps = 64;
    for (int steps = 0; steps < kMostSteps && pc_ != 0; ++steps) step();
    return std::move(loads_);
  }

 private:
  void step() {
    const auto bytes = memory_.read<std::array<uint8_t, kLongestInstruction>>(pc_);
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!bytes || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(x86_64_decoder(), bytes->data(), bytes->size(),
                                                       &instruction, operands))) {
      pc_ = 0;
      return;
    }
    pc_ += instruction.length;
    switch (instruction.mnemonic) {
      case ZYDIS_MNEMONIC_CALL:
        returns_.push_back(pc_);
        [[fallthrough]];
      case ZYDIS_MNEMONIC_JMP:
      case ZYDIS_MNEMONIC_JNZ:
        pc_ = operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? pc_ + operands[0].imm.value.s
                                                               : value_of(operands[0]);
        break;
      case ZYDIS_MNEMONIC_RET:
        pc_ = returns_.empty() ? 0 : returns_.back();
        if (pc_ != 0) returns_.pop_back();
        break;
      case ZYDIS_MNEMONIC_LEA:
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVZX:
        if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
          registers_[whole_register(operands[0].reg.value)] = value_of(operands[1]);
        break;
      default:
        break;
    }
  }

  // 0 if it is not known.
  uint64_t value_of(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return registers_[whole_register(operand.reg.value)];
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return 0;
    const Address base = operand.mem.base == ZYDIS_REGISTER_RIP ? pc_ : registers_[operand.mem.base];
    if (base == 0) return 0;
    const Address address = base + operand.mem.disp.value;
    if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) return address;
    return loads_.emplace_back(Load{base, address, memory_.read<uint64_t>(address).value_or(0)}).value;
  }

  const Memory& memory_;
  Address pc_;
  std::map<ZydisRegister, uint64_t> registers_;
  std::vector<Address> returns_;
  std::vector<Load> loads_;
};

bool follows_indirect_call(const Walk& walk, const Image& vm, Address address) {
  const Mapping* mapping = walk.target().mappings.find(address);
  if (mapping == nullptr || mapping->image.get() != &vm) return false;
  const auto call =
      call_at_end(slice(vm.elf->bytes_at(mapping->to_elf(address - kLongestCall)), 0, kLongestCall));
  return call && !call->distance;
}

}  // namespace

std::vector<Load> loads_of_getter(const Memory& memory, Address function) {
  return GetterRun(memory, function).run();
}

std::vector<Address> direct_targets(Bytes code, Address start) {
  std::vector<Address> targets;
  for (DecodedInstruction each(code, 0); each.is_valid(); each = {code, each.end()}) {
    if (const auto target = each.target()) targets.push_back(start + *target);
  }
  return targets;
}

// The running frame is in r13. gen_send_iseq() in yjit_codegen.c of v3_1_2 moves that too before it fills the
// frame in, and stores the frame's code last.
bool is_between_frames(const Walk& walk, const Layout& layout, const Context& context) {
  const Registers& registers = walk.snapshot().registers;
  if (registers.get(Register::r13) == context.frame + layout.frame_size) return true;
  if (layout.version.major != 3 || layout.version.minor != 1) return false;
  const auto ahead = walk.target().memory.read<std::array<uint8_t, 64>>(registers.pc());
  const Bytes code = ahead ? Bytes(*ahead) : Bytes{};
  for (DecodedInstruction each(code, 0); each.is_valid() && !each.target(); each = {code, each.end()}) {
    if (each.is_register(0, ZYDIS_REGISTER_R13)) break;
    if (each.mnemonic() == ZYDIS_MNEMONIC_MOV &&
        each.displacement(0, ZYDIS_REGISTER_R13) == int64_t{offsetof(ControlFrame, code)})
      return registers.get(Register::r13) == context.frame;
  }
  return false;
}

// All of YJIT's code runs in one frame, which gen_entry_prologue() of yjit/src/codegen.rs makes:
//
//   return address, [rbp with --yjit-perf,] r13, r12, rbx, [registers saved around a call of the compiler]
//
// The context is in r12 meanwhile. Nothing else in that frame is a return address.
JitExit leave_yjit_code(Walk& walk, const Image& vm, Address context) {
  constexpr std::array kSaved{Register::r13, Register::r12, Register::rbx};
  constexpr size_t kPushedByStub =
      5;  // By gen_branch_stub_hit_trampoline() of core.rs, from 3.3. Other code pushes 2.
  constexpr size_t kMostWords = 24;
  Registers& registers = walk.registers();
  const bool is_in_body = registers.get(Register::r12).value_or(context) == context;
  if (!is_in_body && !walk.interrupted()) return JitExit::none;

  for (size_t words = 0; words <= (is_in_body ? kMostWords : kSaved.size()); ++words) {
    const Address slot = walk.sp() + words * sizeof(Address);
    const Address caller = walk.memory().word(slot).value_or(0);
    if (!follows_indirect_call(walk, vm, caller)) continue;
    Address saved = slot - sizeof(Address);
    if (words > 0 && registers.get(kFramePointer) == saved) {
      registers.set_or_forget(kFramePointer, walk.memory().word(saved));
      saved -= sizeof(Address);
    }
    for (const Register name : kSaved) {
      if (saved >= walk.sp()) registers.set_or_forget(name, walk.memory().word(saved));
      saved -= sizeof(Address);
    }
    const bool is_in_stub = words >= kSaved.size() + kPushedByStub && !walk.interrupted();
    walk.return_to(caller, slot + sizeof(Address));
    return is_in_stub ? JitExit::from_compiler : JitExit::from_code;
  }
  return JitExit::none;
}

}  // namespace hotline::ruby
