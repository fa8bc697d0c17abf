#include "capture/ptrace/stopped_thread_x86_64.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "process/memory.h"
#include "process/procfs.h"

// The thread does the remainder of a call by itself, untraced, so that neither a later signal nor our death
// can come between. It runs this, with rsp at a RemainderFrame and rbx at its first step. -512 is what a cut
// recvmmsg leaves behind as its socket's error.
asm(R"(
  .pushsection .rodata
hotline_remainder_code:
1:mov (%rbx), %rax
  mov 8(%rbx), %rdi
  mov 16(%rbx), %rsi
  mov 24(%rbx), %rdx
  mov 32(%rbx), %r10
  mov 40(%rbx), %r8
  mov 48(%rbx), %r9
  syscall
hotline_remainder_after_call:
  cmp $-512, %rax
  je 1b
  test %rax, %rax
  jle 2f
  add %rax, (%rsp)
  add $64, %rbx
  cmp -8(%rbx), %rax
  je 1b
2:pop %rax
  pop %rcx
  pop %rdi
  pop %rsi
  pop %rdx
  pop %r10
  pop %r8
  pop %r9
  pop %rbx
  pop %rcx
  pop %rsp
  jmp *%rcx
  .fill hotline_remainder_code + 80 - ., 1, 0xcc
  .popsection
)");
extern "C" const std::array<uint8_t, 80> hotline_remainder_code;
extern "C" const uint8_t hotline_remainder_after_call;

namespace hotline {
namespace {

constexpr uint64_t kUser32BitSegment = 0x23;
constexpr long kRestartUnlessHandled = -514;  // -ERESTARTNOHAND
constexpr uint16_t kSyscallInstruction = 0x050f;
constexpr size_t kRedZone = 128;

using RemainderCode = std::remove_const_t<decltype(hotline_remainder_code)>;

// On the thread's stack, below its red zone, in the order in which the code pops it.
struct RemainderFrame {
  uint64_t done = 0;
  SystemCall call;
  uint64_t rbx = 0;
  Address rip = 0;
  Address rsp = 0;
  CallRemainder remainder;
};
static_assert(sizeof(CallRemainder::Step) == 64);

std::optional<RemainderFrame> remainder_frame(uint32_t tid, Address pc, Address sp) {
  const LiveMemory memory(tid);
  const Address code = pc - (&hotline_remainder_after_call - hotline_remainder_code.data());
  const bool ends_a_page = (code + sizeof(RemainderCode)) % kPageSize == 0;
  if (!ends_a_page || memory.read<RemainderCode>(code) != hotline_remainder_code) return std::nullopt;
  return memory.read<RemainderFrame>(sp);
}

// Unlike process_vm_writev, this makes a stack grow and writes to read-only pages.
template <typename T>
bool poke(uint32_t tid, Address address, const T& value) {
  for (size_t offset = 0; offset < sizeof value; offset += sizeof(long)) {
    long word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&value) + offset, sizeof word);
    if (ptrace(PTRACE_POKEDATA, tid, address + offset, word) != 0) return false;
  }
  return true;
}

// The code's place is the padding at the end of the vDSO, which is the kernel's and not the program's.
std::optional<Address> place_remainder_code(uint32_t tid) {
  static const uint64_t vdso_size = [] {
    const std::vector<MapsEntry> maps = read_maps(getpid());
    const auto vdso = std::ranges::find(maps, "[vdso]", &MapsEntry::path);
    return vdso != maps.end() ? vdso->end - vdso->start : 0;
  }();
  const Address vdso = auxiliary_value(tid, AT_SYSINFO_EHDR);
  const LiveMemory memory(tid);
  if (vdso_size == 0 || memory.read<std::array<char, SELFMAG>>(vdso) != std::array{'\177', 'E', 'L', 'F'})
    return std::nullopt;
  const Address place = vdso + vdso_size - sizeof(RemainderCode);
  const auto there = memory.read<RemainderCode>(place);
  if (there == hotline_remainder_code) return place;
  return there == RemainderCode{} && poke(tid, place, hotline_remainder_code) ? std::optional(place)
                                                                              : std::nullopt;
}

bool has_signal_to_handle(uint32_t tid) {
  const auto status = ProcessStatus::read(tid);
  return status && ((status->mask("SigPnd") | status->mask("ShdPnd")) & ~status->mask("SigBlk") &
                    status->mask("SigCgt")) != 0;
}

// The registers as the program had them, if the thread is in the remainder of a call.
user_regs_struct program_registers(user_regs_struct registers, const std::optional<RemainderFrame>& frame) {
  if (!frame) return registers;
  registers.rbx = frame->rbx;
  registers.rip = frame->rip;
  registers.rsp = frame->rsp;
  return registers;
}

}  // namespace

std::optional<StoppedThread> StoppedThread::read(uint32_t tid) {
  StoppedThread thread;
  thread.tid_ = tid;
  return ptrace(PTRACE_GETREGS, tid, nullptr, &thread.registers_) == 0 ? std::optional(thread) : std::nullopt;
}

void StoppedThread::fill(Snapshot& snapshot) const {
  const user_regs_struct r =
      program_registers(registers_, remainder_frame(tid_, registers_.rip, registers_.rsp));
  const uint64_t values[kRegisterCount] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                           r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
  for (int i = 0; i < kRegisterCount; ++i) snapshot.registers.set(static_cast<Register>(i), values[i]);
  snapshot.is_32_bit = r.cs == kUser32BitSegment;
}

bool StoppedThread::has_run_exec() const {
  constexpr uint64_t kExecve32 = 11;
  const uint64_t call = registers_.orig_rax;
  return registers_.rax == 0 &&
         (registers_.cs == kUser32BitSegment ? call == kExecve32
                                             : call == SYS_execve || call == SYS_execveat);
}

bool StoppedThread::resume_call() const {
  constexpr uint64_t kClose32 = 6;
  const user_regs_struct& r = registers_;
  const bool is_32_bit = r.cs == kUser32BitSegment;
  const auto result = static_cast<int64_t>(r.rax);
  // close() has freed its descriptor even when it says EINTR.
  if (static_cast<int64_t>(r.orig_rax) < 0 || r.orig_rax == (is_32_bit ? kClose32 : SYS_close)) return true;
  if (result == -EINTR) ptrace(PTRACE_POKEUSER, tid_, offsetof(user_regs_struct, rax), kRestartUnlessHandled);
  if (is_32_bit || (result <= 0 && !has_run_exec())) return true;
  const auto frame = remainder_frame(tid_, r.rip, r.rsp);
  if (frame) return carry_on(frame->call, program_registers(r, frame), frame->done + result);
  return carry_on({static_cast<int64_t>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}}, r, result);
}

bool StoppedThread::carry_on(const SystemCall& call, const user_regs_struct& program, uint64_t done) const {
  const Address place = (program.rsp - kRedZone - sizeof(RemainderFrame)) & ~Address{15};
  const Address steps = place + offsetof(RemainderFrame, remainder);
  const auto remainder =
      has_run_exec() ? repeated_exec(tid_, program.rsp) : remainder_of(tid_, call, done, steps);
  if (!remainder) return true;
  // `int 0x80` numbers its calls differently.
  if (!has_run_exec() &&
      (has_signal_to_handle(tid_) || LiveMemory(tid_).read<uint16_t>(program.rip - 2) != kSyscallInstruction))
    return true;
  const auto code = place_remainder_code(tid_);
  if (!code) return false;
  // First out of any earlier remainder, whose frame we overwrite: the thread is sound whenever we die.
  user_regs_struct registers = program;
  registers.rax = done;
  registers.orig_rax = UINT64_MAX;
  std::tie(registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9) =
      std::tuple_cat(call.arguments);
  if (ptrace(PTRACE_SETREGS, tid_, nullptr, &registers) != 0 ||
      !poke(tid_, place, RemainderFrame{done, call, program.rbx, program.rip, program.rsp, *remainder})) {
    return false;
  }
  registers.rip = *code;
  registers.rsp = place;
  registers.rbx = steps;
  return ptrace(PTRACE_SETREGS, tid_, nullptr, &registers) == 0;
}

void return_from_remainder(uint32_t tid, Registers& registers) {
  if (const auto frame = remainder_frame(tid, registers.pc(), registers.sp())) {
    registers.set(Register::rip, frame->rip);
    registers.set(Register::rsp, frame->rsp);
  }
}

}  // namespace hotline
