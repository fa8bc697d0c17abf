#pragma once

#include "capture/malloc/protocol.h"
#include "malloc/sampled_blocks.h"

// The sampler's side of capture/malloc/protocol.h. Nothing here allocates or takes a lock, and every wait
// ends within a second.

namespace hotline::malloc_agent {

using namespace malloc_link;

// The kernel clears it in a child, however that was forked, and leaves the parent's channel out.
struct alignas(kPageSize) Process {
  std::atomic<Channel*> channel;
  long pid;
  long channel_id;
  std::atomic<bool> is_opening;
  std::atomic<bool> has_arrived;
  std::atomic<bool> has_ended;
  std::atomic<uint64_t> stuck_before;  // The ring's tail plus one, when a wait for it last ran out.
  SampledBlocks blocks;
};
inline constinit Process process{};
// Null unless a recorder has started this command, and was still there when this program began.
inline constinit Lobby* lobby = nullptr;

uint64_t now();
// False if it is too early to tell.
bool look_for_lobby();
// Makes the channel. Done before the program can forbid itself the system calls that this takes.
void open_channel();
void renew_channel_after_fork();
Mode mode();
bool has_recipe();

// Gives what the sample cost, as a multiple of the least.
uint64_t send_sample(uint64_t block, uint64_t weight);
void send_free(uint64_t block);
// Waits until the recorder has read all that was sent, if it needs the process for that.
void let_recorder_catch_up(Record::Kind why);

}  // namespace hotline::malloc_agent
