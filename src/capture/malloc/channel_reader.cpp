#include "capture/malloc/channel_reader.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "process/procfs.h"

namespace hotline {

using malloc_link::Channel;

void wake_waiters(malloc_link::Word& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

std::unique_ptr<ChannelReader> ChannelReader::attach(int id, uint64_t token) {
  auto shared = attach_segment<Channel>(id);
  shmid_ds status{};
  if (!shared || shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(Channel) ||
      status.shm_cpid <= 0 || shared->token != token) {
    return nullptr;
  }
  return std::unique_ptr<ChannelReader>(new ChannelReader(id, token, status.shm_cpid, std::move(shared)));
}

ChannelReader::ChannelReader(int id, uint64_t token, uint32_t pid, Segment<Channel> shared)
    : id_(id), token_(token), pid_(pid), shared_(std::move(shared)), own_ids_(pid) {
  const std::vector<uint32_t> threads = list_living_threads(pid_);
  if (const auto stat = threads.empty() ? std::nullopt : ThreadStat::read(threads.front()))
    shared_->main_stack_top = stat->main_stack_top;
  shared_->is_attached = 1;
}

bool ChannelReader::is_in_use() const {
  shmid_ds status{};
  return shmctl(id_, IPC_STAT, &status) == 0 && status.shm_nattch > 1;
}

std::optional<ChannelReader::Entry> ChannelReader::next(Nanoseconds since, Nanoseconds until) {
  using malloc_link::Record;
  has_more_ = false;
  Record* place = shared_->record_at(position_);
  if (position_ - released_ >= Channel::kRingSize ||
      std::atomic_ref(place->stamp).load(std::memory_order_acquire) != (position_ ^ token_)) {
    return std::nullopt;
  }
  const uint32_t size = std::atomic_ref(place->size).load();
  if (size < sizeof(Record) || size > Channel::kLargestRecord) return std::nullopt;
  // A time namespace or a preloaded library may give the process another clock.
  const Nanoseconds time = place->time;
  has_more_ = time >= until && time <= clock_now();
  if (has_more_) return std::nullopt;
  last_time_ = std::max({std::min(time, until - 1), last_time_, since});
  position_ += malloc_link::room_for(size);
  return Entry{last_time_,
               place->kind,
               place->block,
               place->weight,
               {reinterpret_cast<const uint8_t*>(place + 1), size - sizeof(Record)}};
}

void ChannelReader::release() {
  has_listed_threads_ = false;
  const uint64_t before = std::exchange(released_, position_);
  if (before == position_) return;
  shared_->tail = position_;
  ++shared_->drains;
  if (shared_->awaited > before) wake_waiters(shared_->drains);
}

void ChannelReader::set_thread_values(uint32_t tid, const Recipe::ThreadValues& values) const {
  const uint32_t own_id = own_ids_.own_id_of(tid);
  if (own_id == 0) return;
  auto& place = shared_->threads[own_id % Channel::kThreads];
  if (place.content.tid == own_id || values != Recipe::ThreadValues{}) place.write({own_id, values});
}

uint32_t ChannelReader::thread_of(uint32_t own_id) {
  if (own_ids_.thread_with(own_id) == 0 && !std::exchange(has_listed_threads_, true))
    own_ids_.learn(list_threads(pid_));
  const uint32_t tid = own_ids_.thread_with(own_id);
  return tid != 0 ? tid : pid_;
}

}  // namespace hotline
