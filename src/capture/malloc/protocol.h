#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/x86_64.h"
#include "capture/recipe_program.h"

// What the preloaded sampler and the recorder share. Both are System V segments, which take no file and no
// descriptor in the program, cannot be cut short, and vanish with their last user.
//
//   Lobby     one, the recorder's: where processes bring their channels, and ring for the recorder
//   Channel   one for each process and program, its own: a ring of samples and frees, in their order

namespace hotline::malloc_link {

inline constexpr const char* kLibrary = "libhotline-malloc.so";
// Its value is the lobby's id, a colon, and the token.
inline constexpr const char* kLobbyVariable = "HOTLINE_MALLOC";

// A futex, where it is waited for.
using Word = std::atomic<uint32_t>;

enum class Phase : uint32_t { early, recording, over };

enum Trouble : uint32_t {
  kPreceded = 1,     // Another library's malloc comes before the sampler's.
  kUnreachable = 2,  // A process could not make its channel, or the recorder not see it.
  kUntracked = 4,    // The table of sampled blocks had no room for one.
};

// How many bytes a sample stands for, as of that time.
struct Pace {
  std::atomic<uint64_t> bytes;
  std::atomic<uint64_t> time;
};

struct Lobby {
  uint64_t token;  // Random, since ids are used again.
  std::atomic<Phase> phase;
  Word mappings_are_polled;  // So the recorder must look before a library or the process goes.
  Word is_stalled;           // A wait has run out, so nobody waits until the recorder is back.
  Word troubles;
  Word wants_drain;
  Pace pace;
  std::array<Word, 256> arrivals;  // A channel's id plus one.
};

// A sample is followed by its snapshot in wire format, if the sampler could take one.
struct Record {
  enum class Kind : uint32_t { sample, free, pause, exit };

  uint64_t stamp;  // Written last: its position in the stream, xor the token.
  uint64_t time;
  uint64_t block;
  uint64_t weight;
  uint32_t size;  // With what follows. The next record is at a multiple of 8.
  Kind kind;
};
constexpr uint64_t room_for(uint64_t size) { return (size + 7) / 8 * 8; }

// What the recorder writes while the process may be reading it.
template <typename Content>
struct Published {
  void write(const Content& from) {
    ++version;
    content = from;
    ++version;
  }
  // Gives the version, or 0 if there is none or `to` is torn.
  uint32_t read(Content& to) const {
    const uint32_t before = version;
    to = content;
    std::atomic_thread_fence(std::memory_order_acquire);
    return before % 2 == 0 && before == version ? before : 0;
  }

  Word version;
  Content content;
};

struct ThreadValues {
  uint64_t tid;
  std::array<uint64_t, RECIPE_THREAD_VALUES> values;
};

enum class Mode : uint32_t { unknown, on, off };

struct Channel {
  static constexpr size_t kRingSize = 2 << 20;
  static constexpr size_t kMostStack = 256 << 10;
  // With a signal handler's stack.
  static constexpr size_t kLargestRecord = 2 * kMostStack + RECIPE_MAX_BYTES + kPageSize;
  static constexpr size_t kThreads = 1024;

  Record* record_at(uint64_t position) { return reinterpret_cast<Record*>(&ring[position % kRingSize]); }

  uint64_t token;
  // The recorder writes these.
  Word is_attached;
  std::atomic<Mode> mode;
  std::atomic<uint64_t> main_stack_top;
  std::atomic<uint64_t> tail;
  Word drains;
  // And the process these.
  alignas(64) std::atomic<uint64_t> head;
  std::atomic<uint64_t> awaited;  // A thread waits for the tail to get there.
  std::atomic<uint64_t> missed_bytes;
  // The recorder's again, for a VM.
  Published<recipe_program> recipe;
  std::array<Published<ThreadValues>, kThreads> threads;  // By their ids.
  // A record never wraps: it runs on past the end.
  alignas(64) std::array<uint8_t, kRingSize + kLargestRecord> ring;
};

}  // namespace hotline::malloc_link
