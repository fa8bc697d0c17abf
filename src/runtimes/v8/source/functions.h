#pragma once

#include "runtimes/v8/code/positions.h"
#include "runtimes/v8/source/scripts.h"
#include "unwind/runtime.h"

namespace hotline::v8 {

// One function of the source, which all its closures and tiers share: V8's SharedFunctionInfo.
struct Function {
  // At `position` in its script, or without a line.
  SiteFrame frame(std::optional<uint32_t> position, FrameKind kind) const;

  std::shared_ptr<const SiteFunction> site;
  std::shared_ptr<const Script> script;
  uint32_t start = 0;
  Positions bytecode_positions;  // Empty until some code needs them.
};

// The functions of one isolate. No address is theirs for long, so they are known by V8's ids.
class Functions {
 public:
  Functions(Heap& heap, RuntimeHost& host) : heap_(heap), host_(host) {}

  // These throw BadStructure.
  std::shared_ptr<Function> of(Address shared);
  Address bytecode_of(Address shared);
  // What an interpreter's or a baseline Code's field leads to.
  Address bytecode_in(Address object);
  void read_positions(Function& function, Address bytecode);

  // Keeps memory flat.
  void trim();

 private:
  std::shared_ptr<Function> read(Address shared, Address script_object,
                                 const std::shared_ptr<Script>& script);

  Heap& heap_;
  RuntimeHost& host_;
  int bad_maps_ = 0;
  absl::flat_hash_map<int32_t, std::shared_ptr<Script>> scripts_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, std::shared_ptr<Function>> functions_;
};

}  // namespace hotline::v8
