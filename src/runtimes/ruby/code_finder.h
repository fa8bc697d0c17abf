#pragma once

#include "runtimes/kit/address_cache.h"
#include "runtimes/ruby/body_reader.h"
#include "unwind/runtime.h"

namespace hotline::ruby {

// A body at an address.
struct Code {
  // Whether a frame that runs this code can have that program counter.
  bool holds(Address pc) const {
    return pc - header.start.instructions <= header.start.words * sizeof(Value);
  }

  CodeHeader header;
  std::shared_ptr<Body> body;
  bool is_in_method = false;

  // Of the latest frame that ran it.
  Address method_entry = 0;
  uint64_t method_reading = 0;
  Function* function = nullptr;
};

// A method entry.
struct Method {
  uint64_t reading = 0;  // A number that no other Method has.
  Address address = 0;
  MethodEntry entry{};
  MethodDefinition definition{};
  std::string qualifier;
  std::string name;
  std::optional<Site> site;  // Unless `def` has made it.
  bool takes_lock = false;
  bool is_defined_in_block = false;  // As of Class.new, which may do that again for another class.
  Range native;                      // Of a C function.
};

// Turns the addresses in a sample into code and methods. A sample holds no names, so they are read later, by
// when the collector may have given an address to something else.
//
// What was read is kept for as long as the collector cannot have touched it: see HeapState. A reading is sure
// if that goes for the time since the sample too. Any other is believed only if it fits the frame, and the
// program is not seen to be replacing its code.
class CodeFinder {
 public:
  CodeFinder(RuntimeHost& host, const Vm& vm, Shared& shared);

  void begin(Nanoseconds time, const HeapState& heap);
  Objects& objects() { return objects_; }

  // So that the lookups of a stack's frames wait for memory together.
  void prefetch(Address code, Value holder) const {
    codes_.prefetch(code);
    methods_.prefetch(holder);
  }
  // Each is null if it cannot be known, and lasts until the next call. `pc` is 0 where JIT code has not kept
  // it.
  Code* code(Address address, Address pc, bool is_method);
  // `holder` is from an environment. This is for a C function, or a block that define_method was given.
  const Method* named_method(Value holder, bool is_block);
  const Method* method_of(Code& code, Value holder);
  // For a block whose outer environment is not in the sample.
  const Method* method_beyond(Code& code, Address environment);

 private:
  struct Proof {
    bool is_old = false;
    uint64_t count = 0;    // Of major collections if it is old, and else of markings.
    uint64_t read_at = 0;  // In markings.
    uint64_t compactions = 0;
  };
  static constexpr uint64_t kNever = UINT64_MAX;
  // Where a body was last seen.
  struct Place {
    Address code = 0;
    Address body = 0;
    bool comes_and_goes = false;  // It has died and been compiled again, or has taken another's addresses.
  };

  template <typename Thing, typename Fits, typename Read, typename IsLikely>
  Thing* find(kit::AddressCache<Thing, Proof>& cache, Address address, const Fits& fits, const Read& read,
              const IsLikely& is_likely);
  template <typename Fits, typename IsLikely>
  Method* method(Value holder, const Fits& fits, const IsLikely& is_likely);
  template <typename Resolve>
  Address entry_behind(Address holder, const Resolve& resolve);

  bool is_still_at(Address address, const Code& code) const;
  bool is_still_at(Address address, const Method& method) const;
  Code read_code(Address address, const Code* earlier);
  Method read_method(Address address);
  bool is_suspicious() const { return heap_.markings < suspect_until_; }
  void suspect() { suspect_until_ = heap_.markings + kMarkingsOfSuspicion; }

  static constexpr uint64_t kMarkingsOfSuspicion = 16;

  RuntimeHost& host_;
  const Vm& vm_;
  Functions& functions_;
  KinMemory kin_;
  kit::VmMemory memory_;
  PageCache own_memory_;  // Without the elder's.
  Objects objects_;
  Nanoseconds pages_read_after_ = 0;
  uint64_t edition_;
  uint64_t readings_ = 0;
  HeapState heap_;  // At the sample.
  uint64_t suspect_until_ = 0;

  kit::AddressCache<Code, Proof> codes_;
  kit::AddressCache<Method, Proof> methods_;
  kit::AddressCache<Address, uint64_t> entries_;  // Behind special variables and environments, by markings.
  absl::flat_hash_map<const Body*, Place> places_;
};

}  // namespace hotline::ruby
