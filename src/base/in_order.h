#pragma once

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <optional>
#include <vector>

namespace hotline {

// Calls `prepare(i)` for each i below `count`, on up to `threads` threads, and then `use(i, prepared)` for
// one after another. The same thread does both, so what was prepared is still in its cache, and goes back to
// its own heap. Stops at the first exception in the order of i, and throws that.
template <typename Prepare, typename Use>
void prepare_in_parallel(size_t count, size_t threads, Prepare prepare, Use use) {
  std::mutex mutex;
  std::condition_variable turn_passed;
  size_t taken = 0;
  size_t turn = 0;
  std::exception_ptr failure;
  const auto work = [&] {
    for (;;) {
      std::unique_lock lock(mutex);
      if (failure || taken == count) return;
      const size_t index = taken++;
      lock.unlock();
      std::optional<decltype(prepare(index))> prepared;
      const auto await_turn = [&] {
        std::unique_lock waiting(mutex);
        turn_passed.wait(waiting, [&] { return turn == index; });
        return !failure;
      };
      std::exception_ptr thrown;
      try {
        prepared.emplace(prepare(index));
        if (await_turn()) use(index, *prepared);
      } catch (...) {
        if (await_turn()) thrown = std::current_exception();
      }
      lock.lock();
      if (thrown) failure = thrown;
      ++turn;
      lock.unlock();
      turn_passed.notify_all();
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(threads, count)) helpers.push_back(std::async(work));
  work();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

// How many threads are worth it, when using takes about half as long as preparing.
inline size_t preparing_threads() { return std::thread::hardware_concurrency() > 1 ? 3 : 1; }

}  // namespace hotline
