#pragma once

#include <functional>
#include <thread>

#include "base/unique_fd.h"
#include "capture/live_copier.h"
#include "capture/malloc/channel_reader.h"
#include "capture/source.h"
#include "capture/wire_codec.h"

namespace hotline {

// What the preloaded sampler sends, as snapshots and FreeEvents.
class MallocSource final : public Source {
 public:
  // Both are called on the sampling thread, after the events that came before.
  struct Host {
    std::function<malloc_link::Mode(uint32_t pid)> mode_of;
    // To be set if no events tell of mappings.
    std::function<void(uint32_t pid)> read_mappings;
  };

  MallocSource(const MallocLobby& lobby, const RecipeBook& recipes, Host host);
  ~MallocSource() override { stop(); }
  void stop();

  void collect(Nanoseconds until, std::vector<PendingRecord>& records) override;
  void deliver(const PendingRecord& record, EventSink& sink) override;
  void release(EventSink& sink) override;
  std::vector<int> wake_descriptors() const override { return {drain_wanted_.get()}; }

  // Call these whenever the book changes.
  void set_recipe(uint32_t pid, const Recipe& recipe) const;
  void set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) const;

  // Whether it is the tracer's late news of a fork or an exec, after which the process has already sent
  // samples. Starting that process anew would take its blocks for leaks.
  bool is_stale(const Event& event) const;

 private:
  struct Peer {
    std::unique_ptr<ChannelReader> channel;
    bool is_in_use = true;  // As of this drain.
    bool has_sent = false;
    bool has_exited = false;
    std::vector<ChannelReader::Entry> entries;
    size_t delivered = 0;
  };

  void pass_on_calls();
  void admit_arrivals();
  void deliver_sample(ChannelReader& channel, const ChannelReader::Entry& entry, EventSink& sink);
  void introduce(const ChannelReader& channel) const;
  void tell_troubles(EventSink& sink);

  malloc_link::Lobby& lobby_;
  const uint64_t token_;
  const RecipeBook& recipes_;
  Host host_;
  UniqueFd drain_wanted_;

  std::vector<Peer> peers_;
  Nanoseconds until_ = 0;
  uint32_t told_troubles_ = 0;
  WireDecoder decoder_;

  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace hotline
