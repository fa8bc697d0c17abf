#include "capture/wait_kinds_x86_64.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "process/memory.h"
#include "process/procfs.h"

namespace hotline {
namespace {

constexpr size_t kMostDescriptorsLookedAt = 32;
constexpr std::array kArgumentRegisters{Register::rdi, Register::rsi, Register::rdx,
                                        Register::r10, Register::r8,  Register::r9};

WaitKind kind_of_descriptor(uint32_t tid, int fd) {
  const std::string link = fmt::format("/proc/{}/fd/{}", tid, fd);
  struct statx status {};
  // Without asking a file's server, which may be the very thing that hangs.
  if (statx(AT_FDCWD, link.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0) return WaitKind::other;
  if (S_ISSOCK(status.stx_mode)) return WaitKind::socket;
  if (S_ISFIFO(status.stx_mode)) return WaitKind::pipe;
  std::error_code gone;
  const std::string name = std::filesystem::read_symlink(link, gone);
  if (name == "anon_inode:[timerfd]") return WaitKind::sleep;
  if (name == "anon_inode:[pidfd]") return WaitKind::child;
  return name.starts_with('/') && !S_ISCHR(status.stx_mode) ? WaitKind::disk : WaitKind::other;
}

// Beside a socket, the pipes and timers of an event loop are there to wake it.
WaitKind kind_of_any(uint32_t tid, std::vector<int> fds) {
  std::erase_if(fds, [](int fd) { return fd < 0; });
  if (fds.empty()) return WaitKind::sleep;
  fds.resize(std::min(fds.size(), kMostDescriptorsLookedAt));
  std::optional<WaitKind> common;
  for (const int fd : fds) {
    const WaitKind kind = kind_of_descriptor(tid, fd);
    if (kind == WaitKind::socket) return kind;
    common = common.value_or(kind) == kind ? kind : WaitKind::other;
  }
  return *common;
}

WaitKind kind_of_poll(uint32_t tid, Address array, uint32_t count) {
  std::vector<int> fds;
  for (size_t i = 0; i < std::min<size_t>(count, kMostDescriptorsLookedAt); ++i) {
    const auto entry = LiveMemory(tid).read<pollfd>(array + i * sizeof(pollfd));
    if (!entry) return WaitKind::other;
    fds.push_back(entry->fd);
  }
  return kind_of_any(tid, std::move(fds));
}

WaitKind kind_of_select(uint32_t tid, const SystemCall& call) {
  const int count = std::clamp(static_cast<int>(call.arguments[0]), 0, FD_SETSIZE);
  std::vector<int> fds;
  for (const Address set : std::span(call.arguments).subspan(1, 3)) {
    if (set == 0 || count == 0) continue;
    const auto bits = LiveMemory(tid).read_bytes(set, (count + 7) / 8);
    if (!bits) return WaitKind::other;
    for (int fd = 0; fd < count; ++fd) {
      if (((*bits)[fd / 8] >> fd % 8 & 1) != 0) fds.push_back(fd);
    }
  }
  return kind_of_any(tid, std::move(fds));
}

// glibc joins a thread by waiting, on a shared futex, for the word that holds its id to change.
bool is_join(uint32_t tid, const SystemCall& call) {
  if ((call.arguments[1] & FUTEX_PRIVATE_FLAG) != 0) return false;
  const auto awaited = static_cast<uint32_t>(call.arguments[2]);
  return awaited != tid && access(fmt::format("/proc/{}/task/{}", tid, awaited).c_str(), F_OK) == 0;
}

bool sleeps_uninterruptibly(uint32_t tid) {
  return ThreadStat::read(tid).value_or(ThreadStat{}).state == 'D';
}

}  // namespace

SystemCall SystemCall::from(const Registers& registers) {
  const auto value = [&](Register name) { return registers.get(name).value_or(0); };
  SystemCall call{static_cast<int64_t>(value(Register::rax))};
  std::ranges::transform(kArgumentRegisters, call.arguments.begin(), value);
  return call;
}

void SystemCall::put_into(Registers& registers) const {
  registers.set(Register::rax, number);
  for (size_t i = 0; i < arguments.size(); ++i) registers.set(kArgumentRegisters[i], arguments[i]);
}

bool SystemCall::is_futex() const { return number == SYS_futex; }

bool SystemCall::is_resumed() const { return number == SYS_restart_syscall; }

// The kernel holds the epoll's lock while it lists what is watched, so a large one is asked seldom.
WaitKind WaitKinds::of_epoll(uint32_t tid, int fd) {
  constexpr size_t kMostRemembered = 4096;
  const Nanoseconds now = clock_now();
  if (epolls_.size() > kMostRemembered) epolls_.clear();
  Watched& watched = epolls_[{tid, fd}];
  if (now < watched.good_until) return watched.kind;
  const std::string text = read_file(fmt::format("/proc/{}/fdinfo/{}", tid, fd)).value_or("");
  std::vector<int> fds;
  for (const absl::string_view entry : absl::StrSplit(text, "tfd:")) {
    if (int each = 0; absl::SimpleAtoi(entry.substr(0, entry.find("events:")), &each)) fds.push_back(each);
  }
  watched.good_until = now + 1000 * (clock_now() - now);
  return watched.kind = text.empty() ? WaitKind::other : kind_of_any(tid, std::move(fds));
}

WaitKind WaitKinds::of(uint32_t tid, const SystemCall& call) {
  const auto first = static_cast<int>(call.arguments[0]);
  const auto second = static_cast<uint32_t>(call.arguments[1]);
  // clang-format off
  switch (call.number) {
    case SYS_futex:
      return is_join(tid, call) ? WaitKind::child : WaitKind::lock;
    case SYS_futex_waitv: case SYS_flock: case SYS_semop: case SYS_semtimedop:
      return WaitKind::lock;
    case SYS_fcntl:
      return second == F_SETLKW || second == F_OFD_SETLKW ? WaitKind::lock : WaitKind::other;
    case SYS_accept: case SYS_accept4: case SYS_pause: case SYS_rt_sigtimedwait:
      return WaitKind::idle;
    case SYS_nanosleep: case SYS_clock_nanosleep:
      return WaitKind::sleep;
    case SYS_wait4: case SYS_waitid: case SYS_vfork: case SYS_clone: case SYS_clone3:
      return WaitKind::child;
    case SYS_connect: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_sendto: case SYS_sendmsg: case SYS_sendmmsg:
      return WaitKind::socket;
    case SYS_read: case SYS_readv: case SYS_pread64: case SYS_preadv: case SYS_preadv2:
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_pwritev: case SYS_pwritev2:
    case SYS_tee: case SYS_vmsplice:
      return kind_of_descriptor(tid, first);
    case SYS_sendfile:
      return sleeps_uninterruptibly(tid) ? WaitKind::disk : kind_of_descriptor(tid, first);
    case SYS_splice:
      return kind_of_any(tid, {first, static_cast<int>(call.arguments[2])});
    case SYS_poll: case SYS_ppoll:
      return kind_of_poll(tid, call.arguments[0], second);
    case SYS_select: case SYS_pselect6:
      return kind_of_select(tid, call);
    case SYS_epoll_wait: case SYS_epoll_pwait: case SYS_epoll_pwait2:
      return of_epoll(tid, first);
    case SYS_fsync: case SYS_fdatasync: case SYS_sync: case SYS_syncfs: case SYS_sync_file_range:
    case SYS_msync: case SYS_fallocate: case SYS_truncate: case SYS_ftruncate: case SYS_copy_file_range:
    case SYS_readahead: case SYS_getdents64: case SYS_stat: case SYS_lstat: case SYS_fstat:
    case SYS_newfstatat: case SYS_statx: case SYS_access: case SYS_faccessat: case SYS_faccessat2:
    case SYS_readlink: case SYS_readlinkat: case SYS_unlink: case SYS_unlinkat: case SYS_rename:
    case SYS_renameat: case SYS_renameat2: case SYS_mkdir: case SYS_mkdirat: case SYS_rmdir:
      return WaitKind::disk;
    // A page fault, or an open, which may also wait for a pipe's other end or for a terminal.
    case -1: case SYS_open: case SYS_openat: case SYS_openat2: case SYS_creat: case SYS_execve:
      return sleeps_uninterruptibly(tid) ? WaitKind::disk : WaitKind::other;
    default:
      return WaitKind::other;
  }
  // clang-format on
}

}  // namespace hotline
