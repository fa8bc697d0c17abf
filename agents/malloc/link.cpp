#include "malloc/link.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/clock.h"
#include "malloc/system_x86_64.h"

namespace hotline::malloc_agent {
namespace {

using Kind = Record::Kind;

constinit std::atomic<bool> has_looked = false;
constinit uint64_t token = 0;
// The channel that this thread is at work on.
constinit thread_local Channel* in_use = nullptr;

class Using {
 public:
  Using() : outer_(std::exchange(in_use, process.channel)) {}
  Using(const Using&) = delete;
  ~Using() { in_use = outer_; }

 private:
  Channel* outer_;
};

uint64_t take_number(const char*& text) {
  uint64_t number = 0;
  for (; *text >= '0' && *text <= '9'; ++text) number = number * 10 + (*text - '0');
  text += *text == ':' ? 1 : 0;
  return number;
}

template <typename Segment>
Segment* attach(long id) {
  const long address = system_call(SYS_shmat, id, 0, 0);
  return address < 0 ? nullptr : reinterpret_cast<Segment*>(address);
}

// Without a system call: the id of a thread's clock is made of the thread's (linux/posix-timers.h).
uint64_t thread_id() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);
}

void ring_bell() {
  ++lobby->bell;
  system_call(SYS_futex, &lobby->bell, FUTEX_WAKE, 1);
}

void ask_for_drain() {
  if (lobby->wants_drain.exchange(1) == 0) ring_bell();
}

// The recorder changes `word` when it has done something. `call` asks it to, again and again. The time is
// bounded twice, since signals may cut every sleep short, and a preloaded library may hold the clock still.
template <typename Call, typename Condition>
bool wait_for_recorder(const Word& word, const Call& call, const Condition& is_done) {
  constexpr Nanoseconds kSleep = 10 * kMillisecond;
  const timespec sleep = to_timespec(kSleep);
  const Nanoseconds start = now();
  for (Nanoseconds slept = 0;;) {
    const uint32_t seen = word;
    if (is_done()) return true;
    if (std::max(slept, now() - start) >= kSecond) lobby->is_stalled = 1;
    if (lobby->is_stalled != 0 || lobby->phase != Phase::recording || in_use != process.channel) return false;
    call();
    if (system_call(SYS_futex, &word, FUTEX_WAIT, seen, &sleep) == -ETIMEDOUT) slept += kSleep;
  }
}

bool wait_for_drain(Channel& channel) {
  const uint64_t end = channel.head;
  if (process.stuck_before == channel.tail + 1) return false;
  channel.awaited = end;
  if (wait_for_recorder(channel.drains, ask_for_drain, [&] { return channel.tail >= end; })) return true;
  process.stuck_before = channel.tail + 1;
  return false;
}

// A free that got no room would look like a leak, so samples leave enough for all that can come.
template <typename Fill>
bool post(Channel& channel, Kind kind, uint64_t block, size_t more_size, const Fill& fill) {
  constexpr size_t kRacingFrees = 1024;
  const size_t size = sizeof(Record) + more_size;
  const size_t kept = kind == Kind::free ? 0 : (process.blocks.size() + kRacingFrees) * sizeof(Record);
  const Nanoseconds time = now();
  uint64_t position = 0;
  uint64_t used = 0;
  do {
    const uint64_t tail = channel.tail;
    position = channel.head;
    used = position - tail + size;
    if (used + kept > Channel::kRingSize) return false;
  } while (!channel.head.compare_exchange_weak(position, position + size));
  Record& record = *channel.record_at(position);
  record.time = time;
  record.block = block;
  record.size = size;
  record.kind = kind;
  fill(&record + 1);
  std::atomic_ref(record.stamp).store(position ^ token, std::memory_order_release);
  constexpr size_t kEnoughToDrain = Channel::kRingSize / 4;
  if (used >= kEnoughToDrain && used - size < kEnoughToDrain) ask_for_drain();
  return true;
}

bool post(Channel& channel, Kind kind, uint64_t block = 0) {
  return post(channel, kind, block, 0, [](void* /*more*/) {});
}

void arrive(Channel& channel) {
  const auto posted = static_cast<uint32_t>(process.channel_id + 1);
  for (Word& place : lobby->arrivals) {
    if (uint32_t empty = 0; !place.compare_exchange_strong(empty, posted)) continue;
    ring_bell();
    if (wait_for_recorder(
            place, [] {}, [&] { return place != posted; }) &&
        channel.is_attached == 0)
      channel.mode = Mode::off;
    return;
  }
  process.has_arrived = false;
}

// The recorder says how to sample once it has seen what this process has loaded.
void introduce(Channel& channel) {
  if (!process.has_arrived.exchange(true)) arrive(channel);
  const bool is_ignored = lobby->is_stalled != 0 || channel.mode == Mode::off;
  if (!is_ignored && post(channel, Kind::pause)) wait_for_drain(channel);
}

// A wait for a value that is not there reads the word, and cannot fault.
bool is_readable(uint64_t address) {
  constexpr uint32_t kUnlikely = 0x9d2c5681;
  const timespec no_time{};
  const long result = system_call(SYS_futex, address, FUTEX_WAIT_PRIVATE, kUnlikely, &no_time);
  return result == -EAGAIN || result == -ETIMEDOUT;
}

// glibc and musl put a thread's descriptor above its stack, and a guard page below. 0 for a stack that is too
// deep, or is neither that nor the main one, such as a fiber's.
size_t own_stack_size(const Channel& channel, const Caller& caller) {
  const size_t size = std::min(caller.thread_pointer - caller.sp, channel.main_stack_top + 8 - caller.sp);
  if (size > Channel::kMostStack) return 0;
  for (uint64_t page = (caller.sp | (kPageSize - 1)) + 1; page < caller.sp + size; page += kPageSize) {
    if (!is_readable(page)) return 0;
  }
  return size / 8 * 8;
}

// Gives the ticket, or 0.
uint32_t have_recorder_copy(Channel& channel, const Caller& caller) {
  for (Request& request : channel.requests) {
    if (request.is_taken.exchange(1) != 0) continue;
    const uint32_t ticket = ++channel.tickets;
    copy_bytes(&request.caller, reinterpret_cast<uint64_t>(&caller), sizeof caller);
    request.asked = ticket;
    const bool was_copied =
        wait_for_recorder(request.answered, ring_bell, [&] { return request.answered == ticket; });
    request.is_taken = 0;
    return was_copied ? ticket : 0;
  }
  return 0;
}

[[gnu::noinline]] uint64_t post_sample(Channel& channel, uint64_t block, Sample& sample) {
  constexpr uint64_t kCostOfAsking = 4;
  constexpr size_t kStackOfOneCost = 8 << 10;
  const size_t stack_size = channel.mode == Mode::copy ? own_stack_size(channel, sample.caller) : 0;
  if (stack_size == 0) sample.ticket = have_recorder_copy(channel, sample.caller);
  // The program does not have the block yet, so it cannot free it meanwhile.
  const bool is_tracked = process.blocks.insert(block);
  if (!is_tracked) lobby->troubles |= kUntracked;
  const auto try_post = [&] {
    return post(channel, Kind::sample, is_tracked ? block : 0, sizeof sample + stack_size, [&](void* more) {
      copy_bytes(more, reinterpret_cast<uint64_t>(&sample), sizeof sample);
      copy_bytes(static_cast<Sample*>(more) + 1, sample.caller.sp, stack_size);
    });
  };
  while (!try_post()) {
    if (channel.tail != channel.head && wait_for_drain(channel)) continue;
    if (try_post()) break;
    process.blocks.erase(block);
    channel.missed_bytes += sample.weight;
    break;
  }
  return stack_size == 0 && channel.mode == Mode::copy ? kCostOfAsking : 1 + stack_size / kStackOfOneCost;
}

}  // namespace

uint64_t now() { return clock_now(); }

bool look_for_lobby() {
  if (environ == nullptr || has_looked.exchange(true)) return has_looked;
  const char* text = std::getenv(kLobbyVariable);
  if (text == nullptr) return true;
  auto* found = attach<Lobby>(static_cast<long>(take_number(text)));
  token = take_number(text);
  if (found == nullptr) return true;
  if (found->token != token) {
    system_call(SYS_shmdt, found);
  } else if (system_call(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK) != 0) {
    found->troubles |= kUnreachable;
  } else {
    lobby = found;
    open_channel();
  }
  return true;
}

void open_channel() {
  if (lobby == nullptr || lobby->phase == Phase::over || process.is_opening.exchange(true)) return;
  const long id = system_call(SYS_shmget, IPC_PRIVATE, sizeof(Channel), SHM_NORESERVE | 0600);
  auto* channel = id < 0 ? nullptr : attach<Channel>(id);
  // Linux lets the recorder attach it even so.
  if (id >= 0) system_call(SYS_shmctl, id, IPC_RMID, 0);
  if (channel == nullptr) {
    lobby->troubles |= kUnreachable;
    process.has_ended = true;
    return;
  }
  system_call(SYS_madvise, channel, sizeof *channel, MADV_DONTFORK);
  channel->token = token;
  process.channel_id = id;
  process.channel = channel;
}

void renew_channel_after_fork() {
  // A signal handler has forked, and may return into the sampler, which then writes there.
  if (in_use != nullptr) {
    system_call(SYS_mmap, in_use, sizeof *in_use, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  open_channel();
}

Mode mode() {
  if (lobby == nullptr || lobby->phase == Phase::over || process.has_ended) return Mode::off;
  const Using using_channel;
  return in_use != nullptr && process.has_arrived ? in_use->mode.load() : Mode::unknown;
}

uint64_t send_sample(uint64_t block, uint64_t weight) {
  constexpr uint64_t kCostOfIntroduction = 64;
  if (lobby->phase != Phase::recording) return 1;
  open_channel();
  const Using using_channel;
  if (in_use == nullptr) return 1;
  Channel& channel = *in_use;
  uint64_t cost = 0;
  if (channel.mode == Mode::unknown) {
    introduce(channel);
    cost = kCostOfIntroduction;
  }
  if (channel.mode == Mode::unknown) channel.missed_bytes += weight;
  if (channel.mode == Mode::unknown || channel.mode == Mode::off) return 1;
  Sample sample{.weight = weight, .caller = {.tid = thread_id()}};
  take_registers(sample.caller);
  return cost + post_sample(channel, block, sample);
}

void send_free(uint64_t block) {
  const Using using_channel;
  if (in_use != nullptr) post(*in_use, Kind::free, block);
}

void let_recorder_catch_up(Kind why) {
  const Mode current = mode();
  if (current != Mode::ask && (current != Mode::copy || lobby->mappings_are_polled == 0)) return;
  const Using using_channel;
  if (in_use == nullptr || (why == Kind::pause && in_use->head == in_use->tail)) return;
  if (post(*in_use, why)) wait_for_drain(*in_use);
}

}  // namespace hotline::malloc_agent
