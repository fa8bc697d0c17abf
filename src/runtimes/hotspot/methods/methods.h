#pragma once

#include "runtimes/hotspot/methods/method_reader.h"
#include "runtimes/hotspot/vm/reuse_clock.h"
#include "unwind/walk.h"

namespace hotline::hotspot {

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
  // `running` is the codelet of an innermost frame, and otherwise null.
  const Site& interpreted_site(int32_t index, const Codelet* running);

 private:
  MethodFacts facts_;
  std::shared_ptr<const SiteFunction> function_;
  std::vector<bool> starts_instruction_;
  absl::node_hash_map<std::pair<int32_t, const Codelet*>, Site> interpreted_sites_;
};

// The methods that have been sampled, by address.
class Methods {
 public:
  Methods(Vm& vm, const Interpreter& interpreter, JavaObjects& objects, const ReuseClock& clock)
      : reader_(vm, interpreter, objects), clock_(clock) {}

  // The method that was at `address` at the clock's sample; null if none can be shown to have been.
  // It lasts until the next call.
  JavaMethod* find(Address address) {
    const auto found = entries_.find(address);
    if (found == entries_.end() || clock_.needs_check(found->second.lease)) return read(address);
    return clock_.was_there_at_sample(found->second.lease) ? found->second.method.get() : nullptr;
  }

  // For a frame that does not fit the method: reads it again, unless this batch has done so.
  JavaMethod* find_afresh(Address address);

  void drop_abandoned();
  // Grows with each method that is new.
  uint64_t learned() const { return learned_; }

 private:
  struct Entry {
    std::unique_ptr<JavaMethod> method;
    Lease lease;
  };

  JavaMethod* read(Address address);
  Entry& read_entry(Address address);

  MethodReader reader_;
  const ReuseClock& clock_;
  absl::flat_hash_map<Address, Entry> entries_;
  // Set while all that the reader remembers was running, and has been read, at this tick.
  std::optional<uint64_t> reader_tick_;
  uint64_t learned_ = 0;
};

}  // namespace hotline::hotspot
