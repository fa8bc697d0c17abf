#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/x86_64.h"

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
  Word bell;
  Word wants_drain;
  Pace copied_pace;
  Pace asked_pace;
  std::array<Word, 256> arrivals;  // A channel's id plus one.
};

// A thread inside the sampler.
struct Caller {
  uint64_t tid;
  uint64_t thread_pointer;
  uint64_t pc;
  uint64_t sp;
  std::array<uint64_t, kCalleeSaved.size()> callee_saved;
};

// A sample is followed by a Sample, and that by the stack if the sampler has copied it.
struct Record {
  enum class Kind : uint32_t { sample, free, pause, exit };

  uint64_t stamp;  // Written last: its position in the stream, xor the token.
  uint64_t time;
  uint64_t block;
  uint32_t size;  // With all that follows. A multiple of 8.
  Kind kind;
};

struct Sample {
  uint64_t weight;
  uint64_t ticket;  // Of the request that the recorder has answered, or 0.
  Caller caller;
};

// A thread holds still until the recorder has copied it.
struct Request {
  Word is_taken;
  Word asked;  // A ticket.
  Word answered;
  Caller caller;
};

enum class Mode : uint32_t {
  unknown,
  copy,  // The sampler copies the stack, where it safely can.
  ask,   // The recorder copies, since a VM's frames take a recipe.
  off,
};

struct Channel {
  static constexpr size_t kRingSize = 2 << 20;
  static constexpr size_t kMostStack = 128 << 10;
  static constexpr size_t kLargestRecord = sizeof(Record) + sizeof(Sample) + kMostStack;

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
  Word tickets;
  std::array<Request, 16> requests;
  // A record never wraps: it runs on past the end.
  alignas(64) std::array<uint8_t, kRingSize + kLargestRecord> ring;
};

}  // namespace hotline::malloc_link
