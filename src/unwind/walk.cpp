#include "unwind/walk.h"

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

}  // namespace hotline
