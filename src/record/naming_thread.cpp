#include "record/naming_thread.h"

namespace hotline {

NamingThread::NamingThread(ProfileConsumer& consumer, std::function<void(const std::string&)> on_note)
    : consumer_(consumer), on_note_(std::move(on_note)) {}

NamingThread::~NamingThread() { join(); }

void NamingThread::deliver(Delivery delivery) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(delivery));
  arrived_.notify_one();
}

void NamingThread::join() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  arrived_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void NamingThread::finish() {
  join();
  if (failure_) std::rethrow_exception(failure_);
}

void NamingThread::run() try {
  while (true) {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (queue_.empty()) return;
    Delivery delivery = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    consume(delivery);
  }
} catch (...) {
  failure_ = std::current_exception();
  failed_ = true;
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
