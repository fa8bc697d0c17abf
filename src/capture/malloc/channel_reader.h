#pragma once

#include "capture/malloc/lobby.h"
#include "capture/recipe.h"
#include "capture/snapshot.h"
#include "process/own_ids.h"

namespace hotline {

void wake_waiters(malloc_link::Word& word);

// The recorder's end of one malloc_link::Channel. Its process may write anything there, at any time.
class ChannelReader {
 public:
  struct Entry {
    Nanoseconds time = 0;
    malloc_link::Record::Kind kind{};
    Address block = 0;
    uint64_t weight = 0;
    Bytes snapshot;  // In the ring, until release().
  };

  // Null unless that segment is a channel of this recording.
  static std::unique_ptr<ChannelReader> attach(int id, uint64_t token);

  int id() const { return id_; }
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

  void set_recipe(const Recipe& recipe) const { shared_->recipe.write(recipe.program()); }
  void set_thread_values(uint32_t tid, const Recipe::ThreadValues& values) const;
  // The id that we know a thread by. In a pid namespace, that of one which has ended is the process's.
  uint32_t thread_of(uint32_t own_id);

 private:
  ChannelReader(int id, uint64_t token, uint32_t pid, Segment<malloc_link::Channel> shared);

  int id_;
  uint64_t token_;
  uint32_t pid_;
  Segment<malloc_link::Channel> shared_;
  OwnIds own_ids_;
  bool has_listed_threads_ = false;  // Since the last release().
  uint64_t position_ = 0;
  uint64_t released_ = 0;
  Nanoseconds last_time_ = 0;
  bool has_more_ = false;
};

}  // namespace hotline
