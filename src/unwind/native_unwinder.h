#pragma once

#include <absl/container/flat_hash_map.h>

#include "binary/unwind_table.h"
#include "unwind/untabled/untabled_steps.h"

namespace hotline {

// Walks frames of native code. It asks a binary's tables once for each address.
class NativeUnwinder {
 public:
  explicit NativeUnwinder(Collector& collector) : collector_(collector) {}

  // Pushes the frame at hand and moves to its caller.
  Step step(Walk& walk);
  // The location of an address that someone else has unwound to.
  LocationId locate(const Mapping* mapping, Address address);
  // Must follow Collector::restart(), whose ids it holds.
  void forget_locations() { known_.clear(), unsettled_.clear(); }

 private:
  struct KnownAddress {
    LocationId location{};
    UnwindRule rule;
  };

  const KnownAddress& look_up(const Mapping& mapping, Address address);
  Step step_rarely(Walk& walk, const Mapping* mapping, const UnwindRule& rule);

  Collector& collector_;
  UntabledSteps untabled_;
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, KnownAddress> known_;  // By ELF address and image.
  decltype(known_) unsettled_;  // Those whose rule may be in a debug file that is still being read.
  const Site generated_code_{unknown_frame("generated code")};
  const Site changing_code_{unknown_frame("its mapping changed around this sample")};
  const Site no_code_{unknown_frame("address outside known code")};
};

}  // namespace hotline
