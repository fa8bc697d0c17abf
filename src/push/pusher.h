#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "profile/profile.h"
#include "push/parts.h"
#include "push/pyroscope.h"

namespace hotline {

struct PushLimits {
  std::chrono::milliseconds request_timeout{10'000};
  int attempts = 5;
  std::chrono::milliseconds first_pause{1000};  // Doubles with each failure of an interval.
  // Beyond either of these the oldest are dropped.
  size_t queued_intervals = 16;
  size_t queued_bytes = size_t{16} << 20;
  std::chrono::milliseconds final_wait{3000};  // For each answer.
  size_t unpacked_bytes_a_second = 3 << 20;    // The server takes 4 MiB by default.
};

// Sends intervals to Pyroscope in their order, from a thread of its own.
class Pusher {
 public:
  using Warn = std::function<void(std::string_view message)>;

  // Throws for bad options. Starts no thread yet, so a command may still be forked.
  explicit Pusher(const PushOptions& options, const PushLimits& limits = {}, Warn warn = say);
  // Waits for what is queued, while the server takes it, and says how many intervals never arrived.
  ~Pusher();

  // Never waits for the server.
  void push(Profile interval);

 private:
  using Clock = std::chrono::steady_clock;
  struct Request {
    PushPart part;
    size_t interval = 0;
    int failures = 0;
  };

  void run();
  // False when there is nothing more to do.
  bool wait_for_work(std::deque<Profile>& fresh);
  void enqueue(Profile interval);
  void attempt_oldest();
  void drop_oldest(bool is_delivered);
  bool is_out_of_time();

  const PyroscopeEndpoint endpoint_;
  const PushLimits limits_;
  const Warn warn_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Profile> fresh_;
  std::optional<Clock::time_point> deadline_;  // Set at the end.
  size_t offered_ = 0;
  std::thread thread_;

  // The thread's own.
  HttpClient client_;
  std::deque<Request> outbox_;
  Clock::time_point last_failure_;
  Clock::time_point next_request_;
  size_t enqueued_ = 0;
  size_t last_incomplete_ = 0;  // The latest interval of which a part was given up.
  std::optional<long> status_warned_of_;
  size_t delivered_ = 0;
};

}  // namespace hotline
