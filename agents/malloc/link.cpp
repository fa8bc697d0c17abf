#include "malloc/link.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/clock.h"
#include "malloc/self_copier.h"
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

void ask_for_drain() {
  if (lobby->wants_drain.exchange(1) == 0) system_call(SYS_futex, &lobby->wants_drain, FUTEX_WAKE, 1);
}

// The recorder changes `word` when it has done something. The time is
// bounded twice, since signals may cut every sleep short, and a preloaded library may hold the clock still.
template <typename Condition>
bool wait_for_recorder(const Word& word, const Condition& is_done) {
  constexpr Nanoseconds kSleep = 10 * kMillisecond;
  const timespec sleep = to_timespec(kSleep);
  const Nanoseconds start = now();
  for (Nanoseconds slept = 0;;) {
    const uint32_t seen = word;
    if (is_done()) return true;
    if (std::max(slept, now() - start) >= kSecond) lobby->is_stalled = 1;
    if (lobby->is_stalled != 0 || lobby->phase != Phase::recording || in_use != process.channel) return false;
    ask_for_drain();
    if (system_call(SYS_futex, &word, FUTEX_WAIT, seen, &sleep) == -ETIMEDOUT) slept += kSleep;
  }
}

bool wait_for_drain(Channel& channel) {
  const uint64_t end = channel.head;
  if (process.stuck_before == channel.tail + 1) return false;
  channel.awaited = end;
  if (wait_for_recorder(channel.drains, [&] { return channel.tail >= end; })) return true;
  process.stuck_before = channel.tail + 1;
  return false;
}

// A free that got no room would look like a leak, so samples leave enough for all that can come.
bool post(Channel& channel, Record record, std::span<const uint8_t> snapshot = {}) {
  constexpr size_t kRacingFrees = 1024;
  record.size = sizeof record + snapshot.size();
  record.time = now();
  const size_t size = room_for(record.size);
  const size_t kept = record.kind == Kind::free ? 0 : (process.blocks.size() + kRacingFrees) * sizeof record;
  uint64_t position = 0;
  uint64_t used = 0;
  do {
    const uint64_t tail = channel.tail;
    position = channel.head;
    used = position - tail + size;
    if (used + kept > Channel::kRingSize) return false;
  } while (!channel.head.compare_exchange_weak(position, position + size));
  Record* place = channel.record_at(position);
  *place = record;
  copy_bytes(place + 1, reinterpret_cast<uint64_t>(snapshot.data()), snapshot.size());
  std::atomic_ref(place->stamp).store(position ^ token, std::memory_order_release);
  constexpr size_t kEnoughToDrain = Channel::kRingSize / 4;
  if (used >= kEnoughToDrain && used - size < kEnoughToDrain) ask_for_drain();
  return true;
}

void arrive(Channel& channel) {
  const auto posted = static_cast<uint32_t>(process.channel_id + 1);
  for (Word& place : lobby->arrivals) {
    if (uint32_t empty = 0; !place.compare_exchange_strong(empty, posted)) continue;
    if (wait_for_recorder(place, [&] { return place != posted; }) && channel.is_attached == 0)
      channel.mode = Mode::off;
    return;
  }
  process.has_arrived = false;
}

// The recorder gives the mode and the recipe once it has seen what this process has loaded.
void introduce(Channel& channel) {
  if (channel.head == 0) post(channel, {.kind = Kind::pause});
  if (!process.has_arrived.exchange(true)) arrive(channel);
  if (channel.mode == Mode::unknown) wait_for_drain(channel);
}

// Gives its cost.
uint64_t post_sample(Channel& channel, uint64_t block, uint64_t weight) {
  SelfCopier copier;
  const std::span<const uint8_t> snapshot = copier.copy(channel);
  // The program does not have the block yet, so it cannot free it meanwhile.
  const bool is_tracked = process.blocks.insert(block);
  if (!is_tracked) lobby->troubles |= kUntracked;
  const Record record{.block = is_tracked ? block : 0, .weight = weight, .kind = Kind::sample};
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (post(channel, record, snapshot)) return copier.cost();
    if (!wait_for_drain(channel)) break;
  }
  process.blocks.erase(block);
  channel.missed_bytes += weight;
  return copier.cost();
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
  process.pid = system_call(SYS_getpid);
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

bool has_recipe() {
  const Using using_channel;
  return in_use != nullptr && in_use->recipe.version != 0;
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
  return cost + post_sample(channel, block, weight);
}

void send_free(uint64_t block) {
  const Using using_channel;
  if (in_use != nullptr) post(*in_use, {.block = block, .kind = Kind::free});
}

// It reads a VM's names from the living process.
void let_recorder_catch_up(Kind why) {
  if (mode() != Mode::on || (!has_recipe() && lobby->mappings_are_polled == 0)) return;
  // Not from a signal handler that holds up a record, nor from a child of vfork.
  if (in_use != nullptr || system_call(SYS_getpid) != process.pid) return;
  const Using using_channel;
  if (in_use == nullptr) return;
  if (why == Kind::pause && in_use->head == in_use->tail) return;
  if (post(*in_use, {.kind = why})) wait_for_drain(*in_use);
}

}  // namespace hotline::malloc_agent
