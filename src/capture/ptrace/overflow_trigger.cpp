#include "capture/ptrace/overflow_trigger.h"

#include <fcntl.h>
#include <sys/ptrace.h>

#include <utility>

namespace hotline {

void start_overflow_signals(Tracee& thread, const EventSpec& event) {
  perf_event_attr attributes = event.attributes();
  attributes.exclude_kernel = 1;
  UniqueFd fd = open_perf_event(attributes, static_cast<int>(thread.tid), -1);
  const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(thread.tid)};
  if (fd && fcntl(fd.get(), F_SETOWN_EX, &owner) == 0 && fcntl(fd.get(), F_SETSIG, kOverflowSignal) == 0 &&
      fcntl(fd.get(), F_SETFL, O_ASYNC) == 0) {
    thread.overflow_number = fd.get();
    thread.overflow = std::move(fd);
  }
}

bool is_overflow_signal(const Tracee& thread) {
  siginfo_t info{};
  return ptrace(PTRACE_GETSIGINFO, thread.tid, nullptr, &info) == 0 && info.si_code == POLL_IN &&
         info.si_fd == thread.overflow_number;
}

bool blocks_overflow_signal(const Tracee& thread) {
  const auto status = ProcessStatus::read(thread.tid);
  return status && (status->mask("SigBlk") >> (kOverflowSignal - 1) & 1) != 0;
}

void check_overflow_signals(Tracee& thread, const EventSpec& event) {
  constexpr uint64_t kSilentPeriods = 3;
  uint64_t count = 0;
  if (std::exchange(thread.signalled_since_check, false) ||
      read(thread.overflow.get(), &count, sizeof count) <= 0 ||
      count - thread.count_at_last_check < kSilentPeriods * event.period) {
    return;
  }
  thread.count_at_last_check = count;
  if (!blocks_overflow_signal(thread)) return;
  thread.overflow = {};
  thread.read_run_time();
  thread.last_active = clock_now();
}

}  // namespace hotline
