#pragma once

#include "runtimes/hotspot/methods/method_reader.h"
#include "runtimes/hotspot/vm/reuse_clock.h"
#include "runtimes/kit/address_cache.h"
#include "unwind/walk.h"

namespace hotline::hotspot {

// No instruction has this index, so its frame has no line.
inline constexpr int32_t kUnknownIndex = -2;

class JavaMethod {
 public:
  JavaMethod(MethodFacts facts, std::string origin, std::vector<SiteInstruction> body);

  const MethodFacts& facts() const { return facts_; }
  bool is_native() const { return facts_.code.empty(); }
  // The index of the instruction that a bytecode pointer points at, if it does.
  std::optional<int32_t> index_of(Address bytecode_pointer) const;

  // With kNoBytecodeIndex it is the method's entry, which has a line but no instruction.
  SiteFrame frame(int32_t index, FrameKind kind) const;
  // A frame with no line.
  SiteFrame bare_frame(FrameKind kind) const;
  // `index` is where the frame's bytecode pointer stands, and `codelet`, which may be null, has its address.
  const Site& interpreted_site(int32_t index, const Codelet* codelet, bool is_innermost);

 private:
  int32_t served_instruction(int32_t index, const Codelet& codelet) const;

  MethodFacts facts_;
  std::shared_ptr<const SiteFunction> function_;
  std::vector<bool> starts_instruction_;
  absl::node_hash_map<std::tuple<int32_t, const Codelet*, bool>, Site> interpreted_sites_;
};

// The methods that have been sampled, by address.
class Methods {
 public:
  Methods(Vm& vm, const Interpreter& interpreter, JavaObjects& objects, const ReuseClock& clock)
      : reader_(vm, interpreter, objects), clock_(clock) {}

  // The method that was at `address` at the clock's sample; null if none can be shown to have been.
  // It lasts until the next call.
  JavaMethod* find(Address address) {
    Entry* known = entries_.unproven(address);
    if (known == nullptr || clock_.needs_check(known->proof.lease)) return read(address);
    if (clock_.may_miss_since(known->proof.identity_time) && !has_kept_identity(address, known->proof))
      return read_replaced(address);
    return clock_.was_there_at_sample(known->proof.lease) ? known->value.get() : nullptr;
  }

  // For a frame that does not fit the method: reads it again, unless this batch has done so.
  JavaMethod* find_afresh(Address address);

  void drop_abandoned();
  // Grows with each method that is new.
  uint64_t learned() const { return learned_; }

 private:
  struct Proof {
    Lease lease;
    size_t identity = 0;
    Nanoseconds identity_time = 0;
  };
  using Cache = kit::AddressCache<std::unique_ptr<JavaMethod>, Proof>;
  using Entry = Cache::Entry;

  JavaMethod* read(Address address);
  bool has_kept_identity(Address address, Proof& proof);
  JavaMethod* read_replaced(Address address);
  Entry& read_entry(Address address);

  MethodReader reader_;
  const ReuseClock& clock_;
  Cache entries_;
  // Set while all that the reader remembers was running, and has been read, at this tick.
  std::optional<uint64_t> reader_tick_;
  uint64_t learned_ = 0;
};

}  // namespace hotline::hotspot
