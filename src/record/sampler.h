#pragma once

#include "capture/capture.h"
#include "capture/malloc/malloc_source.h"
#include "record/malloc_policy.h"
#include "record/naming_thread.h"
#include "record/waiting_time.h"

namespace hotline {

class Freezer;

// Sampling at work: joins capture to the pipeline, and hands batches to the naming thread.
class Sampler {
 public:
  // `freezer` may be null. Only if it `rotates` may rotate() be called.
  Sampler(const CaptureOptions& options, const Subject& subject, bool rotates, NamingThread& naming,
          Freezer* freezer);
  // For a command that loads the sampler. `lobby` must outlive this.
  void sample_malloc(const MallocLobby& lobby, const std::string& command);
  void note(std::string text) { pipeline_.on_event(0, NoteEvent{std::move(text)}); }

  const Header& header() const { return header_; }
  bool uses_bpf() const { return capture_.uses_bpf(); }
  uint64_t sample_count() const { return delivered_samples_ + pipeline_.pending_samples(); }
  // Those that are still running, of the processes seen.
  std::vector<uint32_t> living_processes();

  std::vector<int> wake_descriptors() const { return capture_.wake_descriptors(); }
  Nanoseconds drain_interval();
  void drain();
  // Hands over what has been drained; rotate() also ends the profile and begins another.
  void flush() { deliver(false); }
  void rotate();
  void add_figures() { pipeline_.add_figures(); }
  void finish();

 private:
  void begin_profile(Nanoseconds start);
  void deliver(bool ends_profile);

  NamingThread& naming_;
  EventSpec event_;
  std::optional<MallocSource> malloc_;
  Capture capture_;
  Header header_;
  Nanoseconds start_ = 0;
  Pipeline pipeline_;
  std::optional<WaitingTime> waiting_;
  std::optional<MallocNotes> malloc_notes_;
  Nanoseconds drained_until_ = 0;
  Nanoseconds next_poll_ = 0;
  Nanoseconds earlier_cpu_time_ = 0;
  uint64_t delivered_samples_ = 0;
  bool missed_events_ = false;
};

}  // namespace hotline
