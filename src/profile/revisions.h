#pragma once

#include "profile/profile.h"

namespace hotline {

// A draft is void, because the sample that it stood for follows.
struct Withdrawal {
  uint64_t draft = 0;  // Its place among all the recording's drafts, from 0.
};

// What lets samples reach a recording before their names do. Reading the file applies it all.
struct Revisions {
  std::vector<LocationId> renamed;  // Written earlier with other frames than they have now.
  // Samples whose stacks may yet get better names. They count only if the recorder does not live to
  // withdraw them, and they are in no Profile until then.
  std::vector<Sample> drafts;
  std::vector<Withdrawal> withdrawals;
};

}  // namespace hotline
