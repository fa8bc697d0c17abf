#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "runtimes/v8/code/isolate.h"
#include "runtimes/v8/frame_edges_x86_64.h"
#include "runtimes/v8/v8.h"

namespace hotline::v8 {

// Points into the isolate, in all of V8's own code.
inline constexpr Register kRootRegister = Register::r13;

// Steps through the frames of V8's built-ins and generated code. From a frame pointer downward lie:
//
//   a stub's or WebAssembly's frame   twice its type
//   JavaScript's                      context, closure, count of arguments
//     if interpreted or baseline      … and then the bytecode, and if interpreted the offset in it
class FrameWalker {
 public:
  FrameWalker(Builtins& builtins, BuiltinEdges& edges) : builtins_(builtins), builtin_edges_(edges) {}

  void begin() { running_bytecode_ = {}, may_be_frameless_ = false; }
  // `builtin` is null until their table has been read.
  Step step_builtin(Walk& walk, Isolate& isolate, const Builtin* builtin, uint32_t offset);
  Step step_generated(Walk& walk, Isolate& isolate);
  // Code at `start` is new, and no longer what it was.
  void forget_mapping(Address start) { wasm_mappings_.erase(start), script_mappings_.erase(start); }

 private:
  std::optional<uint64_t> slot(Walk& walk, int32_t offset) const;
  Address closure_in_frame(Walk& walk) const;
  bool is_wasm_frame(Walk& walk) const;
  bool is_code_on_top(Walk& walk) const;
  const FrameEdge& edge_in_generated_code(Walk& walk, Isolate& isolate, const Isolate::Sighting& sighting);
  bool is_back_from_call(uint32_t offset);
  void push_bytecode_frame(Walk& walk, Isolate& isolate);
  void push_wasm(Walk& walk);
  Step leave_frame(Walk& walk);

  Builtins& builtins_;
  BuiltinEdges& builtin_edges_;
  GeneratedEdges generated_edges_;
  absl::flat_hash_map<uint32_t, bool> back_from_call_;  // By offset into the built-ins.
  // By their starts. V8 gives WebAssembly mappings of its own.
  absl::flat_hash_set<Address> wasm_mappings_;
  absl::flat_hash_set<Address> script_mappings_;

  // Of the sample at hand. A handler keeps the array and the offset in registers, and stores that only to
  // call.
  std::pair<Address, int64_t> running_bytecode_;
  bool may_be_frameless_ = false;

  const Site wasm_{named_frame("[WebAssembly]", FrameKind::builtin, kRuntime)};
  const Site gone_{unknown_frame("JavaScript that moved or ended before it was read", kRuntime)};
  const Site in_transit_{unknown_frame("JavaScript that is changing its frame", kRuntime)};
  const Site unnamed_builtin_{unknown_frame("a built-in of V8", kRuntime)};
  const Site perhaps_skipped_{unknown_frame("perhaps frames without a frame pointer")};
};

}  // namespace hotline::v8
