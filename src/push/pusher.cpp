#include "push/pusher.h"

#include <fmt/core.h>

#include <csignal>

#include "report/filter.h"

namespace hotline {
namespace {

// Someone is waiting for the command to end.
constexpr std::chrono::milliseconds kPauseAtEnd{100};

}  // namespace

Pusher::Pusher(const PushOptions& options, const PushLimits& limits, Warn warn)
    : endpoint_(options),
      limits_(limits),
      warn_(std::move(warn)),
      client_(endpoint_.server(), endpoint_.headers(), limits.request_timeout.count() * kMillisecond) {}

Pusher::~Pusher() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    deadline_ = Clock::now() + limits_.final_wait;
  }
  changed_.notify_one();
  thread_.join();
  if (delivered_ == offered_) return;
  warn_(fmt::format("{} of {} intervals did not reach {}; they were still written to disk",
                    offered_ - delivered_, offered_, endpoint_.server().origin));
}

void Pusher::push(Profile interval) {
  const std::lock_guard lock(mutex_);
  ++offered_;
  fresh_.push_back(std::move(interval));
  if (fresh_.size() > limits_.queued_intervals) fresh_.pop_front();
  if (!thread_.joinable()) thread_ = std::thread(&Pusher::run, this);
  changed_.notify_one();
}

void Pusher::run() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);  // SIGPIPE among them.
  try {
    for (std::deque<Profile> fresh; wait_for_work(fresh);) {
      if (fresh.empty()) attempt_oldest();
      for (; !fresh.empty(); fresh.pop_front()) enqueue(std::move(fresh.front()));
    }
  } catch (const std::exception& error) {
    warn_(fmt::format("pushing has stopped: {}; recording goes on", error.what()));
  }
}

bool Pusher::wait_for_work(std::deque<Profile>& fresh) {
  std::unique_lock lock(mutex_);
  while (!deadline_ || Clock::now() < *deadline_) {
    if (!fresh_.empty()) {
      fresh.swap(fresh_);
      return true;
    }
    if (outbox_.empty()) {
      if (deadline_) break;
      changed_.wait(lock);
      continue;
    }
    const int failures = outbox_.front().failures;
    const auto due = failures == 0
                         ? next_request_
                         : last_failure_ + (deadline_ ? kPauseAtEnd * failures
                                                      : limits_.first_pause * (1 << (failures - 1)));
    if (Clock::now() >= due) return true;
    changed_.wait_until(lock, due);
  }
  return false;
}

// Encoded at once, because an interval then takes a small part of the memory.
void Pusher::enqueue(Profile interval) {
  const Clock::time_point start = Clock::now();
  ++enqueued_;
  for (PushPart& part : split_for_push(select_samples(std::move(interval), {}).profile))
    outbox_.push_back({std::move(part), enqueued_});
  // The wait at the end is for the server. A large interval on a busy machine could use it up unsent.
  if (const std::lock_guard lock(mutex_); deadline_) *deadline_ += Clock::now() - start;
  size_t bytes = 0;
  for (const Request& request : outbox_) bytes += request.part.body.size();
  while (outbox_.front().interval != enqueued_ &&
         (enqueued_ - outbox_.front().interval >= limits_.queued_intervals || bytes > limits_.queued_bytes)) {
    bytes -= outbox_.front().part.body.size();
    drop_oldest(false);
  }
}

void Pusher::drop_oldest(bool is_delivered) {
  const size_t interval = outbox_.front().interval;
  outbox_.pop_front();
  if (!is_delivered) last_incomplete_ = interval;
  if (last_incomplete_ != interval && (outbox_.empty() || outbox_.front().interval != interval)) ++delivered_;
}

void Pusher::attempt_oldest() {
  Request& request = outbox_.front();
  const PushPart& part = request.part;
  const HttpReply reply = client_.post(endpoint_.request_url(part.start, part.duration), part.body,
                                       [this] { return is_out_of_time(); });
  if (reply.status / 100 == 2) {
    next_request_ = Clock::now() +
                    std::chrono::nanoseconds(part.unpacked_size * kSecond / limits_.unpacked_bytes_a_second);
    drop_oldest(true);
    if (const std::lock_guard lock(mutex_); deadline_) deadline_ = next_request_ + limits_.final_wait;
    if (std::exchange(status_warned_of_, std::nullopt))
      warn_(fmt::format("pushing to {} works again", endpoint_.server().origin));
    return;
  }
  // Once for each outage, however long it lasts.
  if (std::exchange(status_warned_of_, reply.status) != reply.status) {
    warn_(fmt::format("cannot push to {}: {}", endpoint_.server().origin, endpoint_.explain(reply)));
  }
  last_failure_ = Clock::now();
  if (!may_pass_later(reply) || ++request.failures == limits_.attempts) drop_oldest(false);
}

bool Pusher::is_out_of_time() {
  const std::lock_guard lock(mutex_);
  return deadline_ && Clock::now() >= *deadline_;
}

}  // namespace hotline
