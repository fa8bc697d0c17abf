// `hotline record --alloc` has every process of its command load this, through LD_PRELOAD.

#include "malloc/sampler.h"

#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>

#include "malloc/self_copier.h"

namespace hotline::malloc_agent {
namespace {

constexpr uint64_t kLongestStretch = uint64_t{1} << 36;

uint64_t shortest_stretch() { return has_recipe() ? 8 << 10 : 4 << 10; }

// Each sample lengthens the stretches, and time shortens them again. So the first megabytes are sampled
// finely, and at any steady rate the whole command takes about 1,900 samples a second, or fewer that cost
// more. The arithmetic is in integers, which leaves the program's floating-point flags alone. Threads may
// undo each other's steps, at no harm.
void step_pace(uint64_t cost) {
  constexpr int kGrowthBits = 10;
  constexpr int kDecayBits = 29;  // Of nanoseconds.
  constexpr uint64_t kEarlyStretch = 40 << 10;
  Pace& pace = lobby->pace;
  const uint64_t time = now();
  const auto elapsed = std::clamp<int64_t>(time - pace.time.exchange(time), 0, int64_t{1} << kDecayBits);
  uint64_t bytes = std::clamp(pace.bytes.load(), shortest_stretch(), kLongestStretch);
  // A short run needs its samples even if they are dear.
  if (bytes < kEarlyStretch) cost = (cost + 15) / 16;
  bytes += bytes * cost >> kGrowthBits;
  bytes -= static_cast<uint64_t>(static_cast<__uint128_t>(bytes) * elapsed >> kDecayBits);
  pace.bytes.store(bytes, std::memory_order_relaxed);
}

// SplitMix64.
uint64_t draw() {
  uint64_t value = countdown.random += 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

void begin_stretch(uint64_t gap) {
  constexpr uint32_t kBlocksToDouble = 1024;  // So that the table of sampled blocks never fills.
  const uint64_t least = shortest_stretch() << std::min(process.blocks.size() / kBlocksToDouble, 24U);
  const uint64_t stretch = std::clamp(lobby->pace.bytes.load(), least, std::max(least, kLongestStretch));
  const uint64_t point = draw() % stretch;
  countdown = {gap + point, stretch - point, stretch, countdown.random};
}

void end_with_python() {
  if (!python_is_ending()) return;
  let_recorder_catch_up(Record::Kind::exit);
  process.has_ended = true;
}

void in_child() {
  countdown = {};
  renew_channel_after_fork();
}

[[gnu::constructor]] void on_load() {
  const int error = errno;
  uncounted([] {
    start_c_forms();
    start_cpp_forms();
    if (look_for_lobby() && lobby != nullptr) {
      // The recorder sees for itself if the program has its own.
      const void* first = binary_of(dlsym(RTLD_DEFAULT, "malloc"));
      if (first != binary_of(&process) && first != binary_of(reinterpret_cast<void*>(getauxval(AT_PHDR))))
        lobby->troubles |= kPreceded;
      pthread_atfork(nullptr, nullptr, in_child);
      start_self_copier();
      start_python();
    }
    // The first call hands out the message of a failed look-up, and the second frees it.
    return dlerror(), dlerror();
  });
  errno = error;
}

[[gnu::destructor]] void on_exit() { let_recorder_catch_up(Record::Kind::exit); }

}  // namespace

uint64_t pass_point(size_t size) {
  if (!look_for_lobby()) return 0;
  if (mode() == Mode::off) {
    countdown = {.before_point = UINT64_MAX};
    return 0;
  }
  if (countdown.stretch == 0) {
    countdown.random = uncounted([] { return step_pace(0), now(); }) * reinterpret_cast<uint64_t>(&countdown);
    begin_stretch(0);
  }
  if (size <= countdown.before_point) {
    countdown.before_point -= size;
    return 0;
  }
  // What reaches beyond the stretch counts as it is.
  const uint64_t reach = size - countdown.before_point;
  const uint64_t within = std::min(reach, countdown.from_point);
  const uint64_t weight = countdown.stretch + (reach - within);
  begin_stretch(countdown.from_point - within);
  return weight;
}

void on_sampled(void* block, uint64_t weight) {
  uncounted([&] {
    end_with_python();
    keep_python_hooked();
    if (!process.has_ended) step_pace(send_sample(reinterpret_cast<uint64_t>(block), weight));
    return 0;
  });
}

void on_suspect_freed(void* block) {
  if (!process.blocks.erase(reinterpret_cast<uint64_t>(block))) return;
  uncounted([&] {
    end_with_python();
    if (!process.has_ended) send_free(reinterpret_cast<uint64_t>(block));
    return 0;
  });
}

}  // namespace hotline::malloc_agent
