#pragma once

#include "runtimes/kit/address_cache.h"
#include "runtimes/python/frame_chain.h"
#include "runtimes/python/functions.h"

namespace hotline::python {

// Names frames. A code object is read from the live process once, and that holds for each sample whose copy
// of its identity is the same. One that is gone by then is named from the sample, if that has the details.
class CodeFinder {
 public:
  enum class Stage {
    calling,
    running,           // The innermost frame.
    running_jit_code,  // Its position is out of date.
  };
  struct Place {
    Site site;
    Purpose purpose{};
    bool may_call = true;  // It is not at an instruction such as an addition.
  };

  CodeFinder(const Memory& live, const Vm& vm, Functions& functions)
      : live_(live),
        vm_(vm),
        layout_(vm.layout()),
        functions_(functions),
        objects_(live, layout_),
        code_type_(vm.bias + vm.binary.code_type) {}

  // Between samples.
  void trim();
  void begin_sample(const SnapshotMemory& memory);
  // So that the lookups of a stack's frames wait for memory together.
  void prefetch(const ChainedFrame& frame) const { places_.prefetch(key_of(frame, Stage::calling, 0)); }
  // Null if it cannot be named for certain. The result lasts until the next call.
  const Place* find(const ChainedFrame& frame, Stage stage);
  // Whether, since the last call, some code was gone whose details not every sample carries.
  bool came_too_late() { return std::exchange(came_too_late_, false); }
  // Whether any was read since the last call.
  bool has_learned() { return std::exchange(has_learned_, false); }

 private:
  using HashedFile = std::pair<Address, std::optional<uint64_t>>;
  struct PlacedFunction {
    std::shared_ptr<const Function> function;  // Null if it was gone.
    uint64_t table_hash = 0;
    bool runs_once = false;  // As the code of a module or a class does.
  };

  static std::pair<Address, uint64_t> key_of(const ChainedFrame& frame, Stage stage, uint8_t live_opcode) {
    return {frame.code, frame.position << 10 | static_cast<uint64_t>(stage) << 8 | live_opcode};
  }

  std::optional<uint64_t> proof_of(const Memory& memory, Address code, HashedFile& latest_file) const;
  std::optional<Bytes> sampled_table(Address code) const;
  bool fits_sampled_table(Address code, uint64_t table_hash) const;
  std::optional<Code> sampled_code(Address code) const;
  std::shared_ptr<const Function> function_of(Address code, uint64_t proof, Stage stage);
  PlacedFunction read_live(Address code, uint64_t proof, const std::optional<Code>& sampled);
  std::optional<uint32_t> unit_of(const ChainedFrame& frame) const;
  Place place_in(const Function& function, const ChainedFrame& frame, Stage stage,
                 std::optional<uint8_t> live_opcode) const;

  const Memory& live_;
  const Vm& vm_;
  const Layout& layout_;
  Functions& functions_;
  LiveObjects objects_;
  kit::AddressCache<PlacedFunction, uint64_t> by_code_;
  // By code, and by position and stage. Nearly every frame is found here with one look.
  kit::AddressCache<Place, uint64_t, std::pair<Address, uint64_t>> places_;
  size_t instructions_ = 0;  // In by_code_, and in what it has held.
  Address code_type_;
  bool came_too_late_ = false;
  bool has_learned_ = false;

  // Of the sample at hand.
  const SnapshotMemory* sample_ = nullptr;
  HashedFile latest_file_;
  absl::flat_hash_map<Address, std::optional<uint64_t>> proofs_;  // By code, for a recursion's sake.
  std::optional<Place> passing_;
};

}  // namespace hotline::python
