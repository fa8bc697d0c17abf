#pragma once

#include <absl/container/btree_map.h>

#include "runtimes/kit/address_cache.h"
#include "runtimes/v8/code/code.h"

// The collector moves code and bytecode, frees them, and gives their addresses to others. So what was read
// serves a sample in two cases only: the object is found unchanged after the sample, or the frame has the
// very closure that it had when the object was last found so, at most a second before. Most closures are old
// and stay put, so most frames cost no read.

namespace hotline::v8 {

// What is known of the code that one thread runs: each has its own V8.
class Isolate {
 public:
  struct Place {
    Site site;
    Code::Kind kind{};
    bool is_before_frame = false;
  };
  // A frame, as a sample has it.
  struct Sighting {
    Nanoseconds time = 0;
    Address closure = 0;
  };

  Isolate(RuntimeHost& host, Builtins& builtins);

  // Before samples that were all taken before `now`.
  void begin_round(Nanoseconds now);
  Heap& heap() { return heap_; }

  // Null if it cannot be proved. A place lasts until the next call.
  const Place* in_instructions(Address pc, bool is_return_address, const Sighting& sighting);
  // Without a line, unless `offset` lies in the bytecode. It counts from the array's tagged pointer.
  const Place* in_bytecode(Address array, int64_t offset, const Sighting& sighting);
  // Whether the code at `pc` is known to be that of the sighting's closure.
  bool is_closure_of(Address pc, const Sighting& sighting);

  // Whether anything new was read since the last call.
  bool take_has_learned() { return std::exchange(has_learned_, false); }
  // Whether some sampled code has had no lines because Maglev left them out.
  bool has_met_maglev_without_lines() const { return has_met_maglev_without_lines_; }

 private:
  struct Proof {
    bool holds_for(const Sighting& sighting) const;

    Nanoseconds seen;
    Address closure;
  };
  struct Known {
    std::shared_ptr<const Code> code;
    Proof proof;
  };
  struct KnownPlace {
    Place place;
    std::shared_ptr<const Code> code;
  };

  Known* known_at(Address address);
  Known* prove(Address address, Address bytecode, const Sighting& sighting);
  const Place* place_at(Address address, bool is_return_address, Address bytecode, const Sighting& sighting);

  Heap heap_;
  Functions functions_;
  CodeReader reader_;
  Nanoseconds now_ = 0;
  absl::btree_map<Address, Known> codes_;  // By their ends. They never overlap.
  kit::AddressCache<KnownPlace, Proof> places_;
  std::optional<Place> without_line_;
  bool has_learned_ = false;
  bool has_met_maglev_without_lines_ = false;
};

}  // namespace hotline::v8
