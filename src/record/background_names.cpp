#include "record/background_names.h"

#include "base/text.h"
#include "binary/downloads.h"

namespace hotline {

void BackgroundNames::Worker::add(uint64_t ticket, NamingJob job) {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return;
  jobs_.emplace(ticket, std::move(job));
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  arrived_.notify_one();
}

void BackgroundNames::Worker::forget_before(uint64_t ticket) {
  const std::lock_guard lock(mutex_);
  jobs_.erase(jobs_.begin(), jobs_.lower_bound(ticket));
}

void BackgroundNames::Worker::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  arrived_.notify_one();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

void BackgroundNames::Worker::run() {
  while (true) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, std::chrono::seconds(3), [&] { return is_stopped_ || !jobs_.empty(); });
    if (is_stopped_) return;
    auto next = jobs_.empty() ? decltype(jobs_)::node_type() : jobs_.extract(jobs_.begin());
    lock.unlock();
    next ? work_(next.key(), std::move(next.mapped())) : when_idle_();
  }
}

BackgroundNames::~BackgroundNames() {
  downloads::cancel();
  to_download_.stop();
  to_name_.stop();
}

void BackgroundNames::forget_before(uint64_t ticket) {
  to_name_.forget_before(ticket);
  to_download_.forget_before(ticket);
}

void BackgroundNames::name(uint64_t ticket, NamingJob job) {
  native_.name(job);
  native_.trim();
  if (job.wanted_download.empty()) return on_named_(ticket, std::move(job));
  on_named_(ticket, job);
  to_download_.add(ticket, std::move(job));
}

void BackgroundNames::download(uint64_t ticket, NamingJob job) {
  std::string note = downloads::fetch(job.wanted_download, std::string(base_name(job.image->path)));
  if (!note.empty()) job.notes.push_back(std::move(note));
  submit(ticket, std::move(job));
}

}  // namespace hotline
