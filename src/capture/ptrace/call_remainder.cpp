#include "capture/ptrace/call_remainder.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <climits>
#include <cstring>

#include "base/files.h"
#include "capture/subject.h"
#include "process/memory.h"

namespace hotline {
namespace {

constexpr uint64_t kLargestTransfer = 0x7ffff000;  // MAX_RW_COUNT in the kernel's linux/fs.h.

// What a descriptor is, as far as that decides whether a pending stop cuts a transfer short.
class Descriptor {
 public:
  Descriptor(uint32_t tid, uint64_t number)
      : tid_(tid), number_(static_cast<int>(number)), path_(fmt::format("/proc/{}/fd/{}", tid, number_)) {
    stat(path_.c_str(), &status_);
  }

  bool is_pipe() const { return S_ISFIFO(status_.st_mode); }
  // /dev/zero and /dev/urandom give all that is asked for.
  bool is_endless() const {
    constexpr unsigned kKernelLog = 11;
    return is_device(MEM_MAJOR, MEM_MAJOR) && minor(status_.st_rdev) != kKernelLog;
  }
  bool is_stream_socket() const {
    char name[32] = {};
    getxattr(path_.c_str(), "system.sockprotoname", name, sizeof name - 1);
    const std::string_view protocol = name;
    return protocol.find("TCP") != protocol.npos || protocol == "UNIX-STREAM";
  }
  bool takes_everything() const {
    const bool is_terminal =
        is_device(TTY_MAJOR, TTYAUX_MAJOR) ||
        is_device(UNIX98_PTY_SLAVE_MAJOR, UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT - 1);
    return is_endless() || ((is_pipe() || S_ISSOCK(status_.st_mode) || is_terminal) && blocks());
  }
  bool blocks() const {
    const std::string info = read_file(fmt::format("/proc/{}/fdinfo/{}", tid_, number_)).value_or("");
    const size_t flags = info.find("flags:");
    return flags != info.npos &&
           (strtoul(info.c_str() + flags + strlen("flags:"), nullptr, 8) & O_NONBLOCK) == 0;
  }

 private:
  bool is_device(unsigned first_major, unsigned last_major) const {
    return S_ISCHR(status_.st_mode) && major(status_.st_rdev) >= first_major &&
           major(status_.st_rdev) <= last_major;
  }

  uint32_t tid_;
  int number_;
  std::string path_;
  struct stat status_ {};
};

class Planner {
 public:
  Planner(uint32_t tid, const SystemCall& call, uint64_t done, Address address)
      : tid_(tid), memory_(tid), done_(done), address_(address), rest_{.steps = {{{call}, {call}}}} {}

  // Whether there is a remainder. The cheap tests come first, since nearly every call is whole.
  bool plan() {
    switch (rest_.steps[0].call.number) {
      case SYS_getrandom:
        return advance(0, 1);
      case SYS_read:
      case SYS_pread64:
        return advance(1, 2) && descriptor().is_endless();
      case SYS_readv:
      case SYS_preadv:
      case SYS_preadv2:
        return advance_vector() && descriptor().is_endless();
      case SYS_write:
      case SYS_pwrite64:
        return advance(1, 2) && descriptor().takes_everything();
      case SYS_writev:
      case SYS_pwritev:
      case SYS_pwritev2:
        return advance_vector() && descriptor().takes_everything();
      case SYS_sendto:
        return advance(1, 2) && sends_everything(3);
      case SYS_sendmsg:
        return advance_message(true) && sends_everything(2);
      case SYS_recvfrom:
        argument(4) = argument(5) = 0;  // The sender's address has been given.
        return advance(1, 2) && receives_everything(3);
      case SYS_recvmsg:
        return advance_message(false) && receives_everything(2);
      case SYS_sendmmsg:
        return advance(1, 2, sizeof(mmsghdr)) && sends_everything(3) && !descriptor().is_stream_socket();
      case SYS_recvmmsg:
        return advance(1, 2, sizeof(mmsghdr)) && (argument(3) & (MSG_DONTWAIT | MSG_WAITFORONE)) == 0 &&
               descriptor().blocks();
      // These two have moved their offsets on by themselves. Into a pipe, they stop when it is full.
      case SYS_sendfile:
        return lessen(3) && !descriptor().is_pipe() && descriptor().blocks();
      case SYS_copy_file_range:
        return lessen(4);
      case SYS_io_getevents:
      case SYS_io_pgetevents:
        return lessen(1) && advance(3, 2, sizeof(io_event));
      // It tells what it has submitted, whether or not it has waited to the end.
      case SYS_io_uring_enter:
        return std::exchange(argument(1), 0) == done_ && argument(2) != 0 &&
               (argument(3) & IORING_ENTER_GETEVENTS) != 0;
      default:
        return false;
    }
  }

  const CallRemainder& remainder() const { return rest_; }

 private:
  uint64_t& argument(size_t index, size_t step = 0) { return rest_.steps[step].call.arguments[index]; }
  Descriptor descriptor() { return {tid_, argument(0)}; }
  template <typename Member>
  Address address_of(const Member& member) const {
    return address_ + (reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&rest_));
  }

  bool lessen(size_t count) {
    const uint64_t asked = std::min(argument(count), kLargestTransfer);
    argument(count) = asked - done_;
    return done_ < asked;
  }

  bool advance(size_t buffer, size_t count, uint64_t unit = 1) {
    argument(buffer) += done_ * unit;
    return lessen(count);
  }

  struct Vector {
    Address elements = 0;
    uint64_t count = 0;
  };

  // The two steps' vectors.
  std::optional<std::array<Vector, 2>> split(Vector whole) {
    std::vector<iovec> elements(std::min<uint64_t>(whole.count, IOV_MAX));
    if (!memory_.read_into(whole.elements,
                           {reinterpret_cast<uint8_t*>(elements.data()), elements.size() * sizeof(iovec)}))
      return std::nullopt;
    uint64_t skipped = done_;
    size_t cut = 0;
    while (cut < elements.size() && skipped >= elements[cut].iov_len) skipped -= elements[cut++].iov_len;
    if (cut == elements.size() || done_ >= kLargestTransfer) return std::nullopt;
    rest_.rest_of_element = {static_cast<char*>(elements[cut].iov_base) + skipped,
                             elements[cut].iov_len - skipped};
    const size_t later = elements.size() - cut - 1;
    if (later != 0) rest_.steps[0].whole = rest_.rest_of_element.iov_len;
    return {{{{address_of(rest_.rest_of_element), 1}, {whole.elements + (cut + 1) * sizeof(iovec), later}}}};
  }

  bool advance_vector() {
    const auto vectors = split({argument(1), argument(2)});
    for (size_t step = 0; vectors && step < vectors->size(); ++step) {
      argument(1, step) = (*vectors)[step].elements;
      argument(2, step) = (*vectors)[step].count;
    }
    return vectors.has_value();
  }

  // What is sent beside the data went with its first byte. A receiver of such things gets short reads anyway.
  bool advance_message(bool is_sending) {
    const auto message = memory_.read<msghdr>(argument(1));
    if (!message || (!is_sending && message->msg_control != nullptr)) return false;
    const auto vectors = split({reinterpret_cast<Address>(message->msg_iov), message->msg_iovlen});
    for (size_t step = 0; vectors && step < vectors->size(); ++step) {
      rest_.messages[step].msg_iov = reinterpret_cast<iovec*>((*vectors)[step].elements);
      rest_.messages[step].msg_iovlen = (*vectors)[step].count;
      argument(1, step) = address_of(rest_.messages[step]);
    }
    return vectors.has_value();
  }

  // A send that has made progress ends without SIGPIPE if the peer leaves.
  bool sends_everything(size_t flags) {
    argument(flags, 1) = argument(flags) = (argument(flags) | MSG_NOSIGNAL) & ~uint64_t{MSG_FASTOPEN};
    return (argument(flags) & MSG_DONTWAIT) == 0 && descriptor().blocks();
  }

  bool receives_everything(size_t flags) {
    return (argument(flags) & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL &&
           descriptor().is_stream_socket() && descriptor().blocks();
  }

  uint32_t tid_;
  LiveMemory memory_;
  uint64_t done_;
  Address address_;
  CallRemainder rest_;
};

}  // namespace

std::optional<CallRemainder> remainder_of(uint32_t tid, const SystemCall& call, uint64_t done,
                                          Address address) {
  Planner planner(tid, call, done, address);
  return planner.plan() ? std::optional(planner.remainder()) : std::nullopt;
}

std::optional<CallRemainder> repeated_exec(uint32_t tid, Address initial_stack) {
  const std::string program = fmt::format("/proc/{}/exe", tid);
  if (!gains_privileges(program) && getxattr(program.c_str(), "security.capability", nullptr, 0) <= 0)
    return std::nullopt;
  // The stack begins with the number of arguments, their list and the environment's.
  const auto count = LiveMemory(tid).read<uint64_t>(initial_stack);
  if (!count) return std::nullopt;
  const Address arguments = initial_stack + sizeof(Address);
  const Address environment = arguments + (*count + 1) * sizeof(Address);
  return CallRemainder{
      .steps = {{{{SYS_execve, {auxiliary_value(tid, AT_EXECFN), arguments, environment}}}}}};
}

uint64_t auxiliary_value(uint32_t tid, uint64_t type) {
  const std::string vector = read_file(fmt::format("/proc/{}/auxv", tid)).value_or("");
  Elf64_auxv_t entry{};
  for (size_t offset = 0; offset + sizeof entry <= vector.size(); offset += sizeof entry) {
    std::memcpy(&entry, vector.data() + offset, sizeof entry);
    if (entry.a_type == type) return entry.a_un.a_val;
  }
  return 0;
}

}  // namespace hotline
