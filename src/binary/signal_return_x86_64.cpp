#include <sys/syscall.h>
#include <ucontext.h>

#include "binary/instruction_x86_64.h"
#include "binary/signal_return.h"

namespace hotline {

// mov rax, SYS_rt_sigreturn; syscall
bool is_in_signal_return(const ElfFile& elf, ElfAddress address) {
  if (!elf.is_x86_64()) return false;
  for (const size_t offset : {0, 5, 7, 9}) {
    const Bytes code = elf.bytes_at(ElfAddress{raw(address) - offset});
    const DecodedInstruction move(code, 0);
    if (move.mnemonic() != ZYDIS_MNEMONIC_MOV || move.immediate(1) != SYS_rt_sigreturn ||
        !(move.is_register(0, ZYDIS_REGISTER_RAX) || move.is_register(0, ZYDIS_REGISTER_EAX))) {
      continue;
    }
    const DecodedInstruction call(code, move.end());
    // While the kernel does that, the thread stands on the padding that follows.
    const bool is_in_kernel =
        offset == call.end() && DecodedInstruction(code, offset).mnemonic() == ZYDIS_MNEMONIC_NOP;
    if (call.mnemonic() == ZYDIS_MNEMONIC_SYSCALL && (offset == 0 || offset == move.end() || is_in_kernel))
      return true;
  }
  return false;
}

int32_t saved_by_signal_at(Register name) {
  constexpr int kPlaces[kRegisterCount] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                           REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                           REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return static_cast<int32_t>(offsetof(ucontext_t, uc_mcontext.gregs) +
                              kPlaces[static_cast<int>(name)] * sizeof(greg_t));
}

}  // namespace hotline
