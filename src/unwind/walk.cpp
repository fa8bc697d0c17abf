#include "unwind/walk.h"

#include "unwind/collector.h"
#include "unwind/native_unwinder.h"

namespace hotline {

Walk::Walk(const Snapshot& snapshot, const Target& target, NativeUnwinder& native, Collector& collector,
           std::vector<WalkedFrame>& frames)
    : snapshot_(snapshot),
      target_(target),
      native_(native),
      collector_(collector),
      frames_(frames),
      memory_(snapshot.memory),
      registers_(snapshot.registers) {}

Step Walk::step_native() { return native_.step(*this); }

WalkedFrame Walk::frame_for(const Site& site) { return {.location = collector_.location(site)}; }

Step Walk::truncate_unreadable(Address address) {
  const bool just_left_handler = interrupted_ && sp() != snapshot_.registers.sp();
  if (just_left_handler && !memory_.word(sp())) return truncate("a signal handler runs on its own stack");
  if (address < snapshot_.registers.sp()) return truncate("stack not readable");
  if (snapshot_.stack_cut) return truncate("stack copy full");
  uncopied_stack_ = {sp(), address - sp() + 1};
  return truncate("stack not readable");
}

void Walk::set_task(std::string_view task) { task_ = collector_.task(task); }

void Walk::set_label(std::string_view label) { label_ = collector_.label(label); }

}  // namespace hotline
