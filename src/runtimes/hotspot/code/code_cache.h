#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/node_hash_map.h>

#include "runtimes/hotspot/code/compiled_method.h"
#include "runtimes/hotspot/vm/interpreter.h"
#include "runtimes/hotspot/vm/reuse_clock.h"
#include "unwind/code/path.h"
#include "unwind/walk.h"

namespace hotline::hotspot {

// A blob that has been sampled.
struct Blob {
  Blob(BlobHeader header, const Lease& lease)
      : lease(lease), header(std::move(header)), paths(this->header.code.start, this->header.code.end) {}

  Lease lease;
  bool is_dropped = false;
  BlobHeader header;
  std::optional<CompiledMethod> compiled;
  std::optional<std::vector<CodeRange>> stubs;  // The routines that share it, once CodeNames has asked.
  PathFinder paths;
};

// An address in generated code, with all that a walk needs to know there.
struct CodeAddress {
  Blob* blob = nullptr;
  const Codelet* codelet = nullptr;  // In the interpreter.
  bool is_call_site = false;         // A return address that has a debug record, so the frame is whole.
  // It stands in for the return address of a virtual thread's outermost frame on the stack.
  bool is_return_barrier = false;
  std::optional<Site> site;  // Left for the first walk to fill in, as is the path.
  std::shared_ptr<const Path> path;
};

// A call site that has its names: most frames of most stacks.
struct KnownCall {
  Address pc = 0;
  const Blob* blob = nullptr;
  const Site* site = nullptr;
  uint32_t frame_bytes = 0;
};

// The generated code that has been sampled, as it was at the clock's sample.
class CodeCache {
 public:
  CodeCache(const Vm& vm, Interpreter& interpreter, const ReuseClock& clock)
      : vm_(vm), interpreter_(interpreter), clock_(clock), heaps_(vm) {}

  const CodeHeaps& heaps() const { return heaps_; }

  // Null if no code can be shown to have been there. It lasts until drop_abandoned(), though a later
  // call may find that its address has other code by now.
  CodeAddress* find(Address pc, bool interrupted) {
    const auto found = spots_.find(key(pc, interrupted));
    if (found == spots_.end() || needs_check(*found->second.blob)) return read_spot(pc, interrupted);
    return clock_.was_there_at_sample(found->second.blob->lease) ? &found->second : nullptr;
  }

  // A short cut past find(), in which the next frame waits for one cache miss and not for four.
  const KnownCall* known_call(Address pc) const {
    const KnownCall& call = calls_[pc % kKnownCalls];
    return call.pc == pc && !needs_check(*call.blob) && clock_.was_there_at_sample(call.blob->lease)
               ? &call
               : nullptr;
  }
  void remember_call(Address pc, const CodeAddress& spot) {
    if (spot.is_call_site && spot.site)
      calls_[pc % kKnownCalls] = {pc, spot.blob, &*spot.site, spot.blob->header.frame_bytes};
  }

  std::shared_ptr<const Path> path_from(CodeAddress& spot, Address pc);
  // Whether a call could return to `pc`.
  bool follows_call(Address pc);

  // The offset of the JavaThread's field from which one of the first instructions at `pc` takes the stack
  // pointer. Only a continuation's code does that.
  std::optional<int32_t> stack_switch_at(Address pc, int instructions) const;

  void drop_abandoned();
  // Grows with each blob that is new.
  uint64_t learned() const { return learned_; }

 private:
  using Blobs = absl::btree_map<Address, std::unique_ptr<Blob>>;  // By where their code ends; none overlap.

  static constexpr size_t kKnownCalls = 16381;  // A prime, since calls are aligned.

  bool needs_check(const Blob& blob) const { return blob.is_dropped || clock_.needs_check(blob.lease); }
  static uint64_t key(Address pc, bool interrupted) { return pc << 1 | (interrupted ? 1 : 0); }

  CodeAddress* read_spot(Address pc, bool interrupted);
  Blob* find_blob(Address pc);
  Blob* add_blob(BlobHeader header);
  Blobs::iterator drop(Blobs::iterator blob);
  void copy_method(Blob& blob) const;
  template <typename Use>
  auto with_code(const Blob& blob, const Use& use) const;

  const Vm& vm_;
  Interpreter& interpreter_;
  const ReuseClock& clock_;
  CodeHeaps heaps_;
  Blobs blobs_;
  std::vector<std::unique_ptr<Blob>> dropped_;  // Addresses may still point at these.
  absl::node_hash_map<uint64_t, CodeAddress> spots_;
  std::vector<KnownCall> calls_{kKnownCalls};
  uint64_t learned_ = 0;
};

}  // namespace hotline::hotspot
