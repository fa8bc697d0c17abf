#pragma once

#include "runtimes/hotspot/code/code_heap.h"

namespace hotline::hotspot {

// A method that is active at some compiled address.
struct Scope {
  Address method = 0;
  int32_t bytecode_index = 0;  // -1 at the method's entry.
  bool operator==(const Scope&) const = default;
};

// Innermost first.
using Scopes = std::vector<Scope>;

// A copy of an nmethod's code and debug information, which outlives the original.
//
// A debug record marks the END of the code that it describes, and at a call that is the return address.
class CompiledMethod {
 public:
  // Throws BadStructure, as do the functions that give Scopes.
  CompiledMethod(const Vm& vm, const BlobHeader& blob);

  Address method() const { return method_; }
  Bytes code() const { return code_; }
  // Whether it was compiled under DebugNonSafepoints, which may have been turned on at any time.
  bool has_all_positions() const { return has_all_positions_; }

  // Of the first record at or after `pc`; the highest address if there is none.
  Address record_from(Address pc) const;
  bool has_record_at(Address pc) const { return record_from(pc) == pc; }
  // From the first record at or after `pc`, and from the last before it. Empty if there is none.
  Scopes scopes_from(Address pc) const;
  Scopes scopes_before(Address pc) const;

 private:
  struct Record {
    Address pc;
    uint32_t scope;  // An offset in scopes_.
  };

  std::vector<Record>::const_iterator first_record_from(Address pc) const;
  Scopes decode(uint32_t scope) const;

  uint8_t excluded_bytes_;
  bool has_all_positions_ = false;
  Address method_;
  std::vector<uint8_t> code_;
  std::vector<Record> records_;
  std::vector<uint8_t> scopes_;
  std::vector<Address> metadata_;
};

}  // namespace hotline::hotspot
