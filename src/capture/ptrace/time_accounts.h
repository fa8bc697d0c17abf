#pragma once

#include "capture/ptrace/family_members.h"
#include "capture/ptrace/pace.h"

namespace hotline {

// Sees to it that all CPU time is stood for, by a sample or as [not sampled].
class TimeAccounts {
 public:
  TimeAccounts(TracerMailbox& mailbox, const Pace& pace) : mailbox_(mailbox), pace_(pace) {}

  // Gives the sample's weight, with any share of the threads like it that were missed.
  int64_t add_sample(FamilyThread& thread, int64_t weight) const;
  void write_off(FamilyThread& thread, Nanoseconds time, const char* reason) const;
  // Tells of the CPU time that no sample will stand for.
  void settle(FamilyProcess& process, bool is_last) const;
  // What is owed for an ended process passes to its parent, whose count of its children's time is whole.
  static void pass_on(const FamilyProcess& process, FamilyProcess& parent);

 private:
  TracerMailbox& mailbox_;
  const Pace& pace_;
};

bool may_trace(uint32_t tid);

}  // namespace hotline
