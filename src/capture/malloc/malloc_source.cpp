#include "capture/malloc/malloc_source.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/byte_reader.h"

namespace hotline {
namespace {

using malloc_link::Phase;
using MallocKind = malloc_link::Record::Kind;

int64_t as_weight(uint64_t bytes) { return static_cast<int64_t>(std::min(bytes, uint64_t{1} << 47)); }

}  // namespace

MallocSource::MallocSource(const MallocLobby& lobby, Host host)
    : lobby_(lobby.shared()),
      token_(lobby.token()),
      host_(std::move(host)),
      drain_wanted_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      until_(clock_now()),
      thread_(&MallocSource::serve, this) {
  lobby_.mappings_are_polled = host_.read_mappings ? 1 : 0;
  lobby_.phase = Phase::recording;
}

void MallocSource::stop() {
  if (is_stopping_.exchange(true)) return;
  lobby_.phase = Phase::over;
  ++lobby_.bell;
  wake_waiters(lobby_.bell);
  thread_.join();
}

void MallocSource::serve() {
  LiveCopier copier;
  // The command could silence the bell that stop() rings.
  const timespec longest_sleep = to_timespec(kSecond);
  for (uint32_t rung = lobby_.bell; !is_stopping_; rung = lobby_.bell) {
    admit_arrivals();
    bool wants_drain = lobby_.wants_drain.exchange(0) != 0;
    {
      const std::lock_guard lock(mutex_);
      for (ChannelReader* channel : served_) wants_drain |= channel->serve_requests(copier, recipes_);
    }
    if (wants_drain) eventfd_write(drain_wanted_.get(), 1);
    syscall(SYS_futex, &lobby_.bell, FUTEX_WAIT, rung, &longest_sleep);
  }
}

void MallocSource::admit_arrivals() {
  for (malloc_link::Word& place : lobby_.arrivals) {
    const uint32_t posted = place;
    if (posted == 0) continue;
    if (auto channel = ChannelReader::attach(static_cast<int>(posted - 1), token_)) {
      const std::lock_guard lock(mutex_);
      served_.push_back(channel.get());
      arrived_.push_back(std::move(channel));
    } else {
      lobby_.troubles |= malloc_link::kUnreachable;
    }
    place = 0;
    wake_waiters(place);
  }
}

void MallocSource::collect(Nanoseconds until, std::vector<PendingRecord>& records) {
  eventfd_t ignored = 0;
  eventfd_read(drain_wanted_.get(), &ignored);
  {
    const std::lock_guard lock(mutex_);
    for (auto& channel : std::exchange(arrived_, {})) peers_.push_back({std::move(channel)});
  }
  for (Peer& peer : peers_) {
    peer.is_in_use = peer.channel->is_in_use();
    while (const auto entry = peer.channel->next(until_, until)) {
      peer.entries.push_back(*entry);
      records.push_back(
          {.time = entry->time, .source = this, .cpu = static_cast<int>(&peer - peers_.data())});
    }
  }
  until_ = until;
}

void MallocSource::deliver(const PendingRecord& record, EventSink& sink) {
  Peer& peer = peers_[record.cpu];
  const uint32_t pid = peer.channel->pid();
  if (peer.delivered == 0 && host_.read_mappings && peer.channel->is_in_use()) host_.read_mappings(pid);
  const ChannelReader::Entry& entry = peer.entries[peer.delivered++];
  peer.has_sent = true;
  peer.has_exited |= entry.kind == MallocKind::exit;
  if (entry.kind == MallocKind::free) sink.on_event(entry.time, FreeEvent{pid, entry.block});
  if (entry.kind == MallocKind::sample && entry.rest.size() >= sizeof(malloc_link::Sample))
    deliver_sample(*peer.channel, entry, sink);
}

void MallocSource::deliver_sample(ChannelReader& channel, const ChannelReader::Entry& entry,
                                  EventSink& sink) {
  const auto sample = ByteReader(entry.rest).read<malloc_link::Sample>();
  const MemoryPiece stack{sample.caller.sp, entry.rest.subspan(sizeof sample)};
  Snapshot snapshot = channel.snapshot_of(sample.caller);
  std::vector<uint8_t> copy;
  if (!stack.bytes.empty()) {
    snapshot.memory = {&stack, 1};
  } else {
    const std::lock_guard lock(mutex_);
    copy = channel.take_copy(sample.ticket);
    snapshot = copy.empty() ? Snapshot{.pid = snapshot.pid, .tid = snapshot.tid} : decoder_.decode(copy);
  }
  snapshot.time = entry.time;
  snapshot.weight = as_weight(sample.weight);
  snapshot.trigger = Trigger::malloc;
  snapshot.block = entry.block;
  sink.on_snapshot(snapshot);
}

void MallocSource::release(EventSink& sink) {
  lobby_.is_stalled = 0;
  for (Peer& peer : peers_) {
    ChannelReader& channel = *peer.channel;
    const uint32_t pid = channel.pid();
    if (!peer.entries.empty()) channel.shared().mode = host_.mode_of(pid);
    if (const uint64_t missed = channel.shared().missed_bytes.exchange(0); missed != 0) {
      sink.on_snapshot(
          {.time = until_, .pid = pid, .tid = pid, .weight = as_weight(missed), .trigger = Trigger::malloc});
    }
    peer.entries.clear();
    peer.delivered = 0;
    channel.release();
    if (channel.is_awaited()) eventfd_write(drain_wanted_.get(), 1);
  }
  tell_troubles(sink);
  const std::lock_guard lock(mutex_);
  std::erase_if(peers_, [&](const Peer& peer) {
    return !peer.is_in_use && !peer.channel->has_more() && std::erase(served_, peer.channel.get()) != 0;
  });
}

void MallocSource::tell_troubles(EventSink& sink) {
  const uint32_t troubles = lobby_.troubles & ~told_troubles_;
  told_troubles_ |= troubles;
  const auto tell = [&](malloc_link::Trouble trouble, const char* text) {
    if ((troubles & trouble) != 0) sink.on_event(until_, NoteEvent{text});
  };
  tell(
      malloc_link::kPreceded,
      "a process's malloc is not measured, since its allocator comes before Hotline's sampler in LD_PRELOAD; "
      "add it at the end of that list");
  tell(malloc_link::kUnreachable,
       "a process's malloc is not measured, since it cannot share System V memory with Hotline; run it "
       "outside "
       "its sandbox, or raise kernel.shmmni");
  tell(malloc_link::kUntracked, "live lacks a few blocks, for which malloc's sampler had no room");
}

bool MallocSource::is_stale(const Event& event) const {
  const auto* fork = std::get_if<ForkEvent>(&event);
  const auto* name = std::get_if<NameEvent>(&event);
  const uint32_t pid = fork != nullptr && fork->pid != fork->parent_pid ? fork->pid
                       : name != nullptr && name->exec                  ? name->pid
                                                                        : 0;
  return pid != 0 && host_.read_mappings && std::ranges::any_of(peers_, [&](const Peer& peer) {
           return peer.channel->pid() == pid && peer.has_sent &&
                  (peer.is_in_use || peer.has_exited || peer.delivered < peer.entries.size());
         });
}

void MallocSource::set_recipe(uint32_t pid, const Recipe& recipe) {
  const std::lock_guard lock(mutex_);
  recipes_.by_process.insert_or_assign(pid, recipe);
}

void MallocSource::drop_recipe(uint32_t pid) {
  const std::lock_guard lock(mutex_);
  recipes_.by_process.erase(pid);
}

void MallocSource::set_thread_values(uint32_t /*pid*/, uint32_t tid, const Recipe::ThreadValues& values) {
  const std::lock_guard lock(mutex_);
  recipes_.set_thread_values(tid, values);
}

}  // namespace hotline
