#pragma once

#include <array>

#include "process/memory.h"

namespace hotline::beam {

enum class SchedulerKind : uint32_t { normal, dirty_cpu, dirty_io };

// The start of ErtsSchedulerData (erts/emulator/beam/erl_process.h), the same from OTP 25 to 29.
struct SchedulerRecord {
  Address c_stack_top;  // For a normal scheduler. The Erlang registers start here.
  uint64_t timers_and_thread[4];
  Address match_process;  // Stands in for the current process while a match specification runs.
  uint64_t thread_progress[14];
  Address sleep_record;
  Address process;
  SchedulerKind kind;
  uint64_t number;
  uint64_t dirty_number;
};

// The start of ErtsSchedulerSleepInfo.
struct SleepRecord {
  static constexpr uint32_t kOnItsEvent = 1 << 2;  // ERTS_SSI_FLG_TSE_SLEEPING
  static constexpr uint32_t kWaiting = 1 << 3;     // It has no process to run.

  Address scheduler;
  Address links[2];
  uint32_t flags;
};

struct SchedulerId {
  SchedulerKind kind{};
  uint64_t number = 0;  // From 1.
  bool operator==(const SchedulerId&) const = default;
};

// From "2_scheduler" or "erts_dcpus_1".
std::optional<SchedulerId> scheduler_of_thread(std::string_view thread_name);

// The three arrays of scheduler records.
class Schedulers {
 public:
  // Takes `candidate` if it starts one of the arrays.
  void offer(Address candidate, const Memory& memory);
  bool has_all_arrays() const { return first_[0] != 0 && first_[1] != 0 && first_[2] != 0; }

  std::optional<Address> find(SchedulerId id, const Memory& memory);

 private:
  std::array<Address, 3> first_{};
  uint64_t record_size_ = 0;
};

}  // namespace hotline::beam
