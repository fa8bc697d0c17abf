#pragma once

#include <set>
#include <thread>

#include "capture/ptrace/maps_watcher.h"
#include "capture/ptrace/tracer.h"
#include "capture/recipe_follower.h"
#include "capture/source.h"
#include "capture/wire_codec.h"

namespace hotline {

// The sampling thread's side of the Tracer.
class PtraceSampler final : public Source, public RecipeFollower {
 public:
  explicit PtraceSampler(TracerOptions options);
  ~PtraceSampler() override { stop(); }

  void collect(Nanoseconds until, std::vector<PendingRecord>& records) override;
  void deliver(const PendingRecord& record, EventSink& sink) override;
  void release(EventSink& sink) override;

  // A process is sampled here from its first recipe on.
  void set_recipe(uint32_t pid, const Recipe& recipe) override;
  void drop_recipe(uint32_t pid) override;
  void set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) override;

  // Or from now on, without one.
  void take_over(uint32_t pid) { to_trace_.insert(pid); }

  void stop_at_breakpoints(uint32_t pid, bool stops);

  // As of the record being delivered.
  bool samples(uint32_t pid) const { return claimed_.contains(pid); }
  Census census();
  // The samples for each second of CPU time since the last call, if the tracer has backed off.
  std::optional<double> take_lowered_rate();
  void stop();

 private:
  void deliver_sample(const TracerMailbox::Sample& sample, EventSink& sink);

  TracerOptions options_;
  TracerMailbox mailbox_;
  std::thread thread_;

  std::vector<TracerMailbox::Item> collected_;
  size_t next_item_ = 0;
  std::set<uint32_t> claimed_;
  std::set<uint32_t> to_trace_;
  int64_t samples_ = 0;
  int64_t periods_ = 0;
  WireDecoder decoder_;
  MapsWatcher maps_;
  std::set<uint32_t> maps_read_;  // For this batch.
};

}  // namespace hotline
