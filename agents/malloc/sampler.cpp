// `hotline record --alloc` has every process of its command load this, through LD_PRELOAD.

#include "malloc/sampler.h"

#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>

namespace hotline::malloc_agent {
namespace {

// Each sample lengthens the stretches, and time shortens them again. So the first megabytes are sampled
// finely, and at any steady rate the whole command takes 2^(growth - decay) samples a nanosecond. The
// arithmetic is in integers, which leaves the program's floating-point flags alone.
struct PaceRule {
  Pace Lobby::*pace;
  uint64_t shortest;
  int growth;
  int decay;
};
constexpr PaceRule kCopied{&Lobby::copied_pace, 4 << 10, 10, 29};  // 1,900 a second.
constexpr PaceRule kAsked{&Lobby::asked_pace, 16 << 10, 9, 31};    // 240 a second.
constexpr uint64_t kLongestStretch = uint64_t{1} << 36;

const PaceRule& pace_rule() { return mode() == Mode::ask ? kAsked : kCopied; }

// Threads may overwrite each other's steps, which only delays the pace.
uint64_t step_pace(uint64_t cost) {
  const PaceRule& rule = pace_rule();
  Pace& pace = lobby->*rule.pace;
  const uint64_t time = now();
  const auto elapsed = std::clamp<int64_t>(time - pace.time.exchange(time), 0, int64_t{1} << rule.decay);
  uint64_t bytes = std::clamp(pace.bytes.load(), rule.shortest, kLongestStretch);
  bytes += bytes * cost >> rule.growth;
  bytes -= static_cast<uint64_t>(static_cast<__uint128_t>(bytes) * elapsed >> rule.decay);
  pace.bytes.store(bytes, std::memory_order_relaxed);
  return std::max(bytes, rule.shortest);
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
  const uint64_t for_table = kCopied.shortest << std::min(process.blocks.size() / kBlocksToDouble, 24U);
  const uint64_t stretch = std::max(uncounted([] { return step_pace(0); }), for_table);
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
    countdown.random = uncounted(now) * reinterpret_cast<uint64_t>(&countdown);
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
    return process.has_ended ? 0 : step_pace(send_sample(reinterpret_cast<uint64_t>(block), weight));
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
