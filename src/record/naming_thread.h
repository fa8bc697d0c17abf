#pragma once

#include <deque>
#include <future>

#include "capture/kernel_names.h"
#include "pipeline/namer.h"
#include "record/background_names.h"

namespace hotline {

// Takes a recording as it grows. Calls come from the naming thread; an exception ends the recording.
class ProfileConsumer {
 public:
  virtual ~ProfileConsumer() = default;
  // Comes before each update() and finish(), with what the profile itself does not show.
  virtual void revise(Revisions&& /*revisions*/) {}
  // The consumer may take samples and the other lists out of `profile`, but not rows of its tables.
  virtual void update(Profile& profile) = 0;
  // After a rotation: the profile still waits for names, and the next update() brings a new one.
  virtual void set_aside() {}
  // The last update of the oldest profile. If none is set aside, the next call brings a new one.
  virtual void finish(Profile profile) = 0;
};

// Feeds the consumer, away from the sampling thread. Samples wait only briefly for their names: debug
// information can take any time, and what comes late is a revision.
class NamingThread {
 public:
  struct Delivery {
    Batch batch;
    Header header;
    Nanoseconds duration = 0;
    Nanoseconds cpu_time = 0;
    bool ends_profile = false;
  };

  // `on_note` hears each note of the recording, perhaps more than once.
  NamingThread(ProfileConsumer& consumer, std::function<void(const std::string&)> on_note);
  ~NamingThread();

  // While the consumer is far behind, samples are counted as lost.
  void deliver(Delivery delivery);
  // Before finishes_within(), that is only because the consumer threw.
  bool has_ended() const { return outcome_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
  // Waits for all deliveries to be named and consumed, and throws what the consumer threw. None may follow.
  bool finishes_within(Nanoseconds time);
  // Makes it finish with the names that it has.
  void give_up_names();

 private:
  struct Queued {
    Delivery delivery;
    Nanoseconds due = 0;  // When the consumer must have it.
  };
  struct Unnamed {
    NamingJob job;  // With the best names so far.
    bool is_shown = false;
  };
  // One profile; with rotation, several may wait for names.
  struct Part {
    Namer namer;
    std::map<uint64_t, Unnamed> unnamed;  // By ticket.
    bool is_whole = false;
    bool has_news = false;
  };

  void run();
  void consume(Queued& queued);
  // Takes the names that have come. If there are none, waits for some until `deadline`.
  void take_names(Nanoseconds deadline);
  Profile& show(Part& part);
  void finish_parts(bool named_or_not);
  void close();

  ProfileConsumer& consumer_;
  std::function<void(const std::string&)> on_note_;
  KernelNames kernel_;
  std::deque<Part> parts_;
  uint64_t next_ticket_ = 0;

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Queued> queue_;
  size_t queued_samples_ = 0;
  Nanoseconds last_delivery_ = clock_now();
  std::vector<std::pair<uint64_t, NamingJob>> named_;
  bool closed_ = false;
  bool gave_up_ = false;

  BackgroundNames background_;
  std::future<void> outcome_ = std::async(std::launch::async, [this] { run(); });
};

}  // namespace hotline
