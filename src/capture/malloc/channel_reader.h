#pragma once

#include <map>

#include "capture/live_copier.h"
#include "capture/malloc/lobby.h"

namespace hotline {

void wake_waiters(malloc_link::Word& word);

// The recorder's end of one malloc_link::Channel. Its process may write anything there, at any time.
class ChannelReader {
 public:
  struct Entry {
    Nanoseconds time = 0;
    malloc_link::Record::Kind kind{};
    Address block = 0;
    Bytes rest;  // In the ring, until release().
  };

  // Null unless that segment is a channel of this recording.
  static std::unique_ptr<ChannelReader> attach(int id, uint64_t token);

  // The segment's maker, as the kernel tells.
  uint32_t pid() const { return pid_; }
  malloc_link::Channel& shared() const { return *shared_; }
  // False once the process has ended, or runs another program.
  bool is_in_use() const;

  // The next record before `until`, with a time no earlier than `since`.
  std::optional<Entry> next(Nanoseconds since, Nanoseconds until);
  // Whether next() has stopped at a later record, and whether the process waits for that.
  bool has_more() const { return has_more_; }
  bool is_awaited() const { return has_more_ && shared_->awaited > position_; }
  // Gives the room back, and lets those go on who wait for that.
  void release();

  // Copies the threads that hold still for it. True if the copies should be taken soon.
  bool serve_requests(LiveCopier& copier, const RecipeBook& recipes);
  // In wire format; empty if there is none.
  std::vector<uint8_t> take_copy(uint64_t ticket);
  // With the registers alone.
  Snapshot snapshot_of(const malloc_link::Caller& caller) const;

 private:
  ChannelReader(int id, uint64_t token, uint32_t pid, Segment<malloc_link::Channel> shared);

  int id_;
  uint64_t token_;
  uint32_t pid_;
  Segment<malloc_link::Channel> shared_;
  Address main_stack_top_ = 0;
  bool has_own_ids_ = false;  // It is in a pid namespace.
  uint64_t position_ = 0;
  uint64_t released_ = 0;
  Nanoseconds last_time_ = 0;
  bool has_more_ = false;
  std::map<uint64_t, std::vector<uint8_t>> copies_;
  size_t copied_bytes_ = 0;
};

}  // namespace hotline
