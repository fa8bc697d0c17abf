#include "capture/ptrace/stopped_thread_x86_64.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>

namespace hotline {
namespace {

constexpr uint64_t kUser32BitSegment = 0x23;
constexpr long kRestartUnlessHandled = -514;  // -ERESTARTNOHAND

}  // namespace

std::optional<StoppedThread> StoppedThread::read(uint32_t tid) {
  StoppedThread thread;
  thread.tid_ = tid;
  return ptrace(PTRACE_GETREGS, tid, nullptr, &thread.registers_) == 0 ? std::optional(thread) : std::nullopt;
}

void StoppedThread::fill(Snapshot& snapshot) const {
  const user_regs_struct& r = registers_;
  const uint64_t values[kRegisterCount] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                           r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
  for (int i = 0; i < kRegisterCount; ++i) snapshot.registers.set(static_cast<Register>(i), values[i]);
  snapshot.is_32_bit = r.cs == kUser32BitSegment;
}

void StoppedThread::restart_interrupted_call() const {
  const auto call = static_cast<int64_t>(registers_.orig_rax);
  // close() has freed its descriptor even when it says EINTR.
  if (call < 0 || call == SYS_close || static_cast<int64_t>(registers_.rax) != -EINTR) return;
  ptrace(PTRACE_POKEUSER, tid_, offsetof(user_regs_struct, rax), kRestartUnlessHandled);
}

}  // namespace hotline
