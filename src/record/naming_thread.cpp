#include "record/naming_thread.h"

namespace hotline {

NamingThread::NamingThread(ProfileConsumer& consumer, std::function<void(const std::string&)> on_note)
    : consumer_(consumer), on_note_(std::move(on_note)) {}

NamingThread::~NamingThread() { close(); }

void NamingThread::deliver(Delivery delivery) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(delivery));
  arrived_.notify_one();
}

void NamingThread::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  arrived_.notify_one();
}

bool NamingThread::finishes_within(Nanoseconds time) {
  close();
  if (outcome_.wait_for(std::chrono::nanoseconds(time)) != std::future_status::ready) return false;
  outcome_.get();
  return true;
}

void NamingThread::run() {
  while (true) {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (queue_.empty()) return;
    Delivery delivery = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    consume(delivery);
  }
}

void NamingThread::consume(Delivery& delivery) {
  namer_.apply(delivery.batch);
  Profile& profile = namer_.profile();
  profile.header = std::move(delivery.header);
  profile.duration = delivery.duration;
  profile.cpu_time = delivery.cpu_time;
  for (const std::string& note : profile.notes) on_note_(note);
  delivery.ends_profile ? consumer_.finish(namer_.take_profile()) : consumer_.update(profile);
}

}  // namespace hotline
