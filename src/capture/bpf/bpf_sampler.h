#pragma once

#include "base/unique_fd.h"
#include "capture/bpf/bpf_object.h"
#include "capture/bpf/process_set.h"
#include "capture/bpf/steal_account.h"
#include "capture/recipe_follower.h"
#include "capture/shared_mapping.h"
#include "capture/source.h"
#include "capture/subject.h"
#include "capture/wire_codec.h"

namespace hotline {

// The BPF program and its ring. PerfEvents attaches the program to the targets. Its times are the kernel's.
class BpfSampler final : public Source, public RecipeFollower {
 public:
  explicit BpfSampler(const Subject& subject);
  int program_fd() const;
  // Null for a cgroup, whose events fire for nobody else.
  const ProcessSet* family() const { return family_ ? &*family_ : nullptr; }
  // From now on only the timers with this period take samples.
  void give_turn_to(uint64_t period) const;
  // What perf's clocks have counted as the subject's, while a virtual machine's host had the CPU.
  Nanoseconds stolen_time() const { return steal_.stolen(); }

  void collect(Nanoseconds until, std::vector<PendingRecord>& records) override;
  void deliver(const PendingRecord& record, EventSink& sink) override;
  void release(EventSink& sink) override;
  std::vector<int> wake_descriptors() const override { return {object_.map_fd("ring")}; }

  void set_recipe(uint32_t pid, const Recipe& recipe) override;
  void drop_recipe(uint32_t pid) override;
  void set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) override;

 private:
  BpfObject object_;
  uint64_t ring_size_;
  SharedMapping consumer_;  // A page that holds our position.
  SharedMapping producer_;  // A page that holds the kernel's, then the ring twice over, so no record wraps.
  SharedMapping state_;     // A sampler_state.
  std::optional<ProcessSet> family_;
  UniqueFd fork_link_;
  StealAccount steal_;
  std::optional<Nanoseconds> machine_steal_;  // Read at most once in a drain.
  uint64_t collected_to_ = 0;
  Nanoseconds collected_until_ = 0;
  uint64_t reported_losses_ = 0;
  WireDecoder decoder_;
};

}  // namespace hotline
