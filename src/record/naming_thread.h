#pragma once

#include <condition_variable>
#include <deque>
#include <future>

#include "capture/kernel_names.h"
#include "pipeline/namer.h"

namespace hotline {

// Takes a recording as it grows. Calls come from the naming thread; an exception ends the recording.
class ProfileConsumer {
 public:
  virtual ~ProfileConsumer() = default;
  // The consumer may take samples and the other lists out of `profile`, but not rows of its tables.
  virtual void update(Profile& profile) = 0;
  // The last update of this profile. After a rotation, the next call brings a new one.
  virtual void finish(Profile profile) = 0;
};

// Names addresses and feeds the consumer, away from the sampling thread: loading debug information can
// take longer than a ring lasts.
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

  void deliver(Delivery delivery);
  // Before finishes_within(), that is only because the consumer threw.
  bool has_ended() const { return outcome_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
  // Waits for all deliveries to be consumed, and throws what the consumer threw. None may follow.
  bool finishes_within(Nanoseconds time);

 private:
  void run();
  void consume(Delivery& delivery);
  void close();

  ProfileConsumer& consumer_;
  std::function<void(const std::string&)> on_note_;
  KernelNames kernel_;
  Namer namer_{[this](Address address) { return kernel_.name(address); }};

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Delivery> queue_;
  bool closed_ = false;
  std::future<void> outcome_ = std::async(std::launch::async, [this] { run(); });
};

}  // namespace hotline
