#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <thread>

#include "pipeline/native_names.h"

namespace hotline {

// Looks up names on a thread of its own and downloads debug files on another, since either can take any time.
class BackgroundNames {
 public:
  // Hears each job with its names, from the first of those threads. One that has a wanted_download comes
  // again.
  using Listener = std::function<void(uint64_t ticket, NamingJob job)>;

  explicit BackgroundNames(Listener on_named) : on_named_(std::move(on_named)) {}
  ~BackgroundNames();

  // Lower tickets go first.
  void submit(uint64_t ticket, NamingJob job) { to_name_.add(ticket, std::move(job)); }
  void forget_before(uint64_t ticket);

 private:
  // A thread that does jobs in order. It starts with the first.
  class Worker {
   public:
    using Work = std::function<void(uint64_t ticket, NamingJob job)>;
    // `when_idle` is called every few seconds without a job.
    explicit Worker(
        Work work, std::function<void()> when_idle = [] {})
        : work_(std::move(work)), when_idle_(std::move(when_idle)) {}

    void add(uint64_t ticket, NamingJob job);
    void forget_before(uint64_t ticket);
    // Waits for the job at hand, and drops all others, later ones too.
    void stop();

   private:
    void run();

    Work work_;
    std::function<void()> when_idle_;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::map<uint64_t, NamingJob> jobs_;
    bool is_stopped_ = false;
    std::thread thread_;
  };

  void name(uint64_t ticket, NamingJob job);
  void download(uint64_t ticket, NamingJob job);

  Listener on_named_;
  NativeNames native_{/*waits_for_downloads=*/false};
  Worker to_name_{std::bind_front(&BackgroundNames::name, this), [this] { native_.trim(); }};
  Worker to_download_{std::bind_front(&BackgroundNames::download, this)};
};

}  // namespace hotline
