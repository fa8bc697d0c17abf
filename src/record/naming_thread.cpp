#include "record/naming_thread.h"

#include <sched.h>

#include <algorithm>

namespace hotline {
namespace {

// A sample reaches the consumer this long after the delivery before it, and names get at least their time.
constexpr Nanoseconds kLongestWay = 800 * kMillisecond;
constexpr Nanoseconds kTimeForNames = 100 * kMillisecond;
constexpr size_t kMostQueuedSamples = 1'000'000;
constexpr size_t kMostParts = 16;

}  // namespace

NamingThread::NamingThread(ProfileConsumer& consumer, std::function<void(const std::string&)> on_note)
    : consumer_(consumer), on_note_(std::move(on_note)), background_([this](uint64_t ticket, NamingJob job) {
        const std::lock_guard lock(mutex_);
        named_.emplace_back(ticket, std::move(job));
        arrived_.notify_one();
      }) {}

NamingThread::~NamingThread() { give_up_names(); }

void NamingThread::deliver(Delivery delivery) {
  const std::lock_guard lock(mutex_);
  Batch& batch = delivery.batch;
  if (queued_samples_ > kMostQueuedSamples && !batch.samples.empty()) {
    batch.losses.push_back(
        {batch.samples.front().time, batch.samples.size(), "the output was not taken fast enough"});
    batch.samples = std::vector<Sample>();
  }
  queued_samples_ += batch.samples.size();
  const Nanoseconds now = clock_now();
  queue_.push_back(
      {std::move(delivery), std::max(std::exchange(last_delivery_, now) + kLongestWay, now + kTimeForNames)});
  arrived_.notify_one();
}

void NamingThread::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  arrived_.notify_one();
}

void NamingThread::give_up_names() {
  const std::lock_guard lock(mutex_);
  closed_ = gave_up_ = true;
  arrived_.notify_one();
}

bool NamingThread::finishes_within(Nanoseconds time) {
  close();
  if (outcome_.wait_for(std::chrono::nanoseconds(time)) != std::future_status::ready) return false;
  outcome_.get();
  return true;
}

void NamingThread::run() {
  // When this thread and those that it starts wake, they then preempt neither the target nor each other.
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
  while (true) {
    std::unique_lock lock(mutex_);
    arrived_.wait(
        lock, [&] { return !queue_.empty() || !named_.empty() || gave_up_ || (closed_ && parts_.empty()); });
    const bool is_over = queue_.empty() && closed_;
    const bool gives_up = is_over && gave_up_;
    std::optional<Queued> next;
    if (!queue_.empty()) {
      next = std::move(queue_.front());
      queue_.pop_front();
      queued_samples_ -= next->delivery.batch.samples.size();
    }
    lock.unlock();

    next ? consume(*next) : take_names(0);
    finish_parts(gives_up);
    if (gives_up || (is_over && parts_.empty())) return;
    if (!parts_.empty() && (next || (is_over && parts_.back().has_news)))
      consumer_.update(show(parts_.back()));
  }
}

void NamingThread::consume(Queued& queued) {
  if (!parts_.empty() && parts_.back().is_whole) consumer_.set_aside();
  if (parts_.empty() || parts_.back().is_whole)
    parts_.push_back({Namer([this](Address address) { return kernel_.name(address); })});
  Part& part = parts_.back();
  Delivery& delivery = queued.delivery;
  const uint64_t first_ticket = next_ticket_;
  for (NamingJob& job : part.namer.add(delivery.batch)) {
    part.unnamed.emplace(next_ticket_, Unnamed{job});
    background_.submit(next_ticket_++, std::move(job));
  }
  Profile& profile = part.namer.profile();
  profile.header = std::move(delivery.header);
  profile.duration = delivery.duration;
  profile.cpu_time = delivery.cpu_time;
  part.is_whole = delivery.ends_profile;
  do {
    take_names(part.unnamed.lower_bound(first_ticket) == part.unnamed.end() ? 0 : queued.due);
  } while (part.unnamed.lower_bound(first_ticket) != part.unnamed.end() && clock_now() < queued.due);
}

void NamingThread::take_names(Nanoseconds deadline) {
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, std::chrono::nanoseconds(deadline - std::min(deadline, clock_now())),
                    [&] { return !named_.empty(); });
  auto named = std::exchange(named_, {});
  lock.unlock();
  for (auto& [ticket, job] : named) {
    const auto part = std::ranges::find_if(
        parts_, [wanted = ticket](const Part& each) { return each.unnamed.contains(wanted); });
    if (part == parts_.end()) continue;
    part->has_news = true;
    if (job.wanted_download.empty()) {
      part->namer.fill(job);
      part->unnamed.erase(ticket);
    } else {
      part->unnamed[ticket] = {std::move(job)};
    }
  }
}

// Gives the profile the best names that it has, and readies the consumer for it.
Profile& NamingThread::show(Part& part) {
  for (auto& [ticket, unnamed] : part.unnamed) {
    if (!std::exchange(unnamed.is_shown, true)) part.namer.fill(unnamed.job);
  }
  part.has_news = false;
  for (const std::string& note : part.namer.profile().notes) on_note_(note);
  consumer_.revise(part.namer.take_revisions());
  return part.namer.profile();
}

void NamingThread::finish_parts(bool named_or_not) {
  while (!parts_.empty() && parts_.front().is_whole) {
    Part& part = parts_.front();
    if (!part.unnamed.empty()) {
      if (!named_or_not && parts_.size() <= kMostParts) return;
      background_.forget_before(part.unnamed.rbegin()->first + 1);
      part.namer.profile().notes.emplace_back(
          "debug information took too long to read, so some names or lines are missing");
    }
    consumer_.finish(std::move(show(part)));
    parts_.pop_front();
  }
}

}  // namespace hotline
