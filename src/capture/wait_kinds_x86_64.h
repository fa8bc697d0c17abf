#pragma once

#include <array>
#include <map>

#include "base/address.h"
#include "capture/registers.h"
#include "profile/profile.h"

namespace hotline {

struct SystemCall {
  static constexpr Register kFirstArgument = Register::rdi;

  // From the registers with which a thread entered the kernel.
  static SystemCall from(const Registers& registers);
  void put_into(Registers& registers) const;
  bool is_futex() const;
  // A call with a time limit goes on under this number after its thread was stopped.
  bool is_resumed() const;

  int64_t number = -1;  // Negative outside any call, as in a page fault.
  std::array<uint64_t, 6> arguments{};
};

// Tells what a sleeping thread waits for, from its system call and the descriptors that the call names.
class WaitKinds {
 public:
  WaitKind of(uint32_t tid, const SystemCall& call);

 private:
  struct Watched {
    WaitKind kind{};
    Nanoseconds good_until = 0;
  };

  WaitKind of_epoll(uint32_t tid, int fd);

  std::map<std::pair<uint32_t, int>, Watched> epolls_;  // By thread and descriptor.
};

}  // namespace hotline
