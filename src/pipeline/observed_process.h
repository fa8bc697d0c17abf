#pragma once

#include <absl/container/node_hash_map.h>

#include <set>

#include "capture/recipe_set.h"
#include "pipeline/c_library_locks.h"
#include "pipeline/shared_state.h"
#include "unwind/held_memory.h"

namespace hotline {

// One process with the runtimes found in it, and its rows in the profile.
class ObservedProcess final : public RuntimeHost {
 public:
  struct ThreadEntry {
    ThreadId id{};
    std::string full_name;
    Collector::StackHint hint;
  };

  ObservedProcess(SharedState& shared, Target target, std::string name);
  ~ObservedProcess() override;

  const Target& target() const override { return target_; }
  Target& mutable_target() { return target_; }
  const std::string& name() const { return name_; }
  const std::string& executable() const { return executable_; }
  void set_executable(std::string path);

  void add_thread(uint32_t tid, std::string name);
  void remove_thread(uint32_t tid);
  bool has_exited() const { return target_.thread_names.empty(); }

  // Rows are made for the first sample, so that idle threads and processes take no room.
  ProcessId id();
  ThreadEntry& thread(uint32_t tid);
  // Forgets the rows of the previous profile, and gives the new one this process's notes.
  void begin_profile();
  // Adds what is known of its memory only at the end.
  void end_profile();

  // Offers a mapping to the runtimes that are not here yet.
  void offer(const Mapping& mapping);
  // Polls the runtimes, unless that was done in this round.
  void poll(uint64_t round);
  // Drives the runtimes and the native unwinder over one snapshot.
  void unwind(Walk& walk);
  // See LockFinder. The holder's id is one that samples have.
  std::optional<AwaitedLock> find_lock(Walk& walk);
  std::optional<LockHolder> holder_of(const AwaitedLock& lock);
  Allocation on_breakpoint(const Snapshot& snapshot);
  std::optional<double> take_correction();
  // Gives the bytes that hits of that weight have had so far.
  int64_t on_missed_hits(int64_t weight);
  SiteFrames symbolize(Address address);
  std::shared_ptr<LateNames> late_names();
  std::vector<CodeRange> code_map();
  bool has_runtime() const { return !active_.empty(); }
  // For each runtime of the list, whether it has recognised a binary here, even if it then gave up.
  const std::vector<bool>& recognised() const { return runtime_settled_; }
  bool can_wait() const;

  void set_recipe(const Recipe& recipe) override;
  void set_thread_values(uint32_t tid, const Recipe::ThreadValues& values) override;
  void hurry() override;
  void note(std::string text) override;
  void name_thread(uint32_t tid, std::string name) override;
  void name_program(std::string name) override;
  bool change_own_child(const ByteChange& change) override;
  bool measures_memory() const override { return shared_.measures_memory; }
  bool set_breakpoints(const std::vector<Breakpoint>& breakpoints, bool needs_recipe) override;
  HeldMemory* held_memory() override { return &held_memory_; }
  void add_figure(const Figure& figure) override;

  // Binaries' code that other memory has taken the place of, and may be a copy of.
  Mappings displaced;
  // From an exec until user code is first seen, a sample's registers may be the old program's.
  bool in_exec = false;
  // A file may tell of a process's mappings and never of its threads, so has_exited() is not enough.
  bool saw_exit = false;

 private:
  // Stops early when `action` returns true.
  template <typename Action>
  void for_each_runtime(Action&& action);
  template <typename Action>
  void for_breaking_runtime(Action&& action);
  void drop_runtime(size_t index, const std::string& why);
  void drop_breakpoints();
  void publish_process();
  void publish_thread(uint32_t tid, const ThreadEntry& entry);

  SharedState& shared_;
  Target target_;
  std::string name_;
  std::string program_;
  std::string executable_;
  std::set<std::string> notes_;
  ProcessId id_{};
  absl::node_hash_map<uint32_t, ThreadEntry> threads_;
  std::vector<bool> runtime_settled_;  // Attached or refused, in the order of the list.
  std::vector<std::pair<size_t, std::unique_ptr<RuntimeProcess>>> active_;
  uint64_t polled_round_ = 0;
  size_t calling_ = 0;  // The place in the list of the runtime that was last called.
  RecipeSet recipes_;
  bool has_recipe_ = false;
  std::optional<size_t> breaking_;  // The runtime whose breakpoints it has.
  double hit_weight_ = 0;
  double hit_bytes_ = 0;
  HeldMemory held_memory_;
  CLibraryLocks c_library_locks_{*this};
};

}  // namespace hotline
