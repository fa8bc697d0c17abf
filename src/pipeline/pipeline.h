#pragma once

#include "pipeline/byte_thinner.h"
#include "pipeline/held_samples.h"
#include "pipeline/past_stacks.h"
#include "pipeline/process_table.h"
#include "unwind/native_unwinder.h"

namespace hotline {

// Turns events and snapshots into batches of a profile, which a Namer completes:
//
//   back end, perf.data or replay ──▶ Pipeline ──Batch──▶ Namer ──▶ Profile
class Pipeline final : public EventSink {
 public:
  struct Options {
    bool live = false;  // The processes are running now, on this machine.
    RecipeFollower* follower = nullptr;
    bool measures_memory = false;
    bool carries_blocks = false;  // Those that are held at a restart() are in the next profile too.
    BreakpointSetter* breakpoints = nullptr;
    Nanoseconds start_time = 0;  // On the events' clock.
    std::shared_ptr<const FileOrigin> origin;
    Machine* machine = &Machine::live();
    bool own_children = false;  // All descend from a command that we started.
    Nanoseconds period = 0;     // What a weight of 1 stands for, if it is a time.
    Journal* journal = nullptr;
    // Hears of each running sample whose walk needed more of the stack than was copied.
    std::function<void(uint32_t pid)> on_short_copy;
  };

  struct WalkedStack {
    StackId stack{};
    StringId task{};
    StringId label{};
    ThreadId owner{};
    WaitKind wait{};
    std::shared_ptr<LateNames> late_names;    // If set, the stack is one of HeldSamples.
    std::shared_ptr<const AwaitedLock> lock;  // That `label` names.
  };

  Pipeline(const Runtimes& runtimes, const Options& options);

  void on_event(Nanoseconds time, const Event& event) override;
  void on_snapshot(const Snapshot& snapshot) override;

  // The two halves of on_snapshot(), for a sample of time whose weight is known only later. add_sample()
  // takes just the time, thread, weight and state from its snapshot.
  WalkedStack walk(const Snapshot& snapshot);
  void add_sample(const Snapshot& snapshot, const WalkedStack& stack);
  WalkedStack with_leaf(WalkedStack stack, const Site& leaf);
  // The two halves of add_sample(), for one that may be added only after its thread has ended.
  Sample sample_of(const Snapshot& snapshot, const WalkedStack& stack);
  void add_sample(Sample sample, Nanoseconds time, const std::shared_ptr<LateNames>& late_names);

  // Announces a new batch of samples: each runtime is polled before its first.
  void next_round();
  // Corrects the weights of its hits.
  void end_round();
  void poll_all();
  bool can_wait() const;  // See RuntimeProcess.
  // Whether a runtime has asked for prompt draining.
  bool in_a_hurry() const { return shared_.machine.now(CLOCK_MONOTONIC) < shared_.hurry_until; }
  const std::vector<std::string>& notes() const { return shared_.notes; }
  ProcessTable& processes() { return processes_; }

  size_t pending_samples() const {
    return shared_.collector.batch().samples.size() + held_.held_since_release();
  }
  // Ends the wait of samples for late names, and adds the memory that is held. Call it before taking a
  // profile's last batch.
  void settle();
  // Only the second part of that, for a live view. What runtimes then say is of the time since the last call.
  void add_figures();
  Batch take_batch();
  // Begins a new profile. Take the last batch of the old one first.
  void restart(Nanoseconds start_time);

 private:
  struct UnsampledRow {
    Site site;
    Nanoseconds remainder = 0;
  };

  // A process's hits in this round.
  struct Hits {
    std::vector<size_t> estimates;  // Places among the batch's allocations.
    double weighed_bytes = 0;
    double missed_bytes = 0;
    bool is_rough = false;  // They slowed the thread too much to tell how fast it allocates without them.
  };

  size_t add_to_alloc(const Sample& sample);
  WalkedStack walk_frames(ObservedProcess& process, const Snapshot& snapshot);
  void carry_blocks(ObservedProcess& process, PastStacks& past);
  void add_allocation(const Snapshot& snapshot);
  void add_missed_hits(Nanoseconds time, const MissedHitsEvent& event);
  UnsampledRow& unsampled_row(const std::string& reason);
  void add_unsampled(Nanoseconds end, const UnsampledEvent& event);
  Nanoseconds since_start(Nanoseconds time) const { return time - std::min(time, shared_.start_time); }
  void record_code(ObservedProcess& process, const Mapping& mapping, Nanoseconds time, bool unloaded);
  void push_user_frames(ObservedProcess& process, Walk& walk);
  StackId held_stack();
  void extend(WalkedStack& walked, LocationId callee);
  const Site& truncation_site(const std::string& why);

  SharedState shared_;
  Nanoseconds period_;
  std::function<void(uint32_t pid)> on_short_copy_;
  NativeUnwinder native_{shared_.collector};
  ProcessTable processes_;
  HeldSamples held_;
  ByteThinner thinner_;
  std::optional<PastStacks> past_;  // Only if blocks are carried.
  std::map<uint32_t, Hits> hits_;
  double rough_excess_ = 0;  // Above 0 once a fifth of the bytes are rough.
  uint64_t round_ = 1;
  std::vector<WalkedFrame> frames_;
  absl::flat_hash_map<std::string, Site> truncations_;
  absl::flat_hash_map<std::string, UnsampledRow> unsampled_;  // By reason.
};

}  // namespace hotline
