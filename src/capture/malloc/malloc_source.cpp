#include "capture/malloc/malloc_source.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/byte_counts.h"
#include "base/byte_reader.h"

namespace hotline {
namespace {

using malloc_link::Phase;
using MallocKind = malloc_link::Record::Kind;

int64_t as_weight(uint64_t bytes) { return static_cast<int64_t>(std::min(bytes, kMostSampleBytes)); }

}  // namespace

MallocSource::MallocSource(const MallocLobby& lobby, const RecipeBook& recipes, Host host)
    : lobby_(lobby.shared()),
      token_(lobby.token()),
      recipes_(recipes),
      host_(std::move(host)),
      drain_wanted_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      until_(clock_now()),
      thread_(&MallocSource::pass_on_calls, this) {
  lobby_.mappings_are_polled = host_.read_mappings ? 1 : 0;
  lobby_.phase = Phase::recording;
}

void MallocSource::stop() {
  if (is_stopping_.exchange(true)) return;
  lobby_.phase = Phase::over;
  lobby_.wants_drain = 1;
  wake_waiters(lobby_.wants_drain);
  thread_.join();
}

// The sampling thread waits for descriptors, and a process can only wake a futex.
void MallocSource::pass_on_calls() {
  // The command could take back the call of stop().
  const timespec longest_sleep = to_timespec(kSecond);
  for (;;) {
    if (lobby_.wants_drain.exchange(0) != 0) eventfd_write(drain_wanted_.get(), 1);
    if (is_stopping_) return;
    syscall(SYS_futex, &lobby_.wants_drain, FUTEX_WAIT, 0, &longest_sleep);
  }
}

void MallocSource::admit_arrivals() {
  for (malloc_link::Word& place : lobby_.arrivals) {
    const uint32_t posted = place;
    if (posted == 0) continue;
    const auto id = static_cast<int>(posted - 1);
    const bool is_new =
        std::ranges::none_of(peers_, [&](const Peer& peer) { return peer.channel->id() == id; });
    if (auto channel = is_new ? ChannelReader::attach(id, token_) : nullptr) {
      peers_.push_back({std::move(channel)});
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
  admit_arrivals();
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
  peer.has_exited |= entry.kind == MallocKind::exit;
  if (!std::exchange(peer.has_sent, true)) introduce(*peer.channel);
  if (entry.kind == MallocKind::free) sink.on_event(entry.time, FreeEvent{pid, entry.block});
  if (entry.kind == MallocKind::sample) deliver_sample(*peer.channel, entry, sink);
}

void MallocSource::introduce(const ChannelReader& channel) const {
  const auto recipe = recipes_.by_process.find(channel.pid());
  if (recipe == recipes_.by_process.end()) return;
  channel.set_recipe(recipe->second);
  for (const uint32_t tid : list_threads(channel.pid())) {
    if (const auto values = recipes_.values_by_thread.find(tid); values != recipes_.values_by_thread.end())
      channel.set_thread_values(tid, values->second);
  }
}

void MallocSource::deliver_sample(ChannelReader& channel, const ChannelReader::Entry& entry,
                                  EventSink& sink) {
  Snapshot snapshot;
  try {
    snapshot = decoder_.decode(entry.snapshot);
  } catch (const EndOfData&) {  // Its bytes still count.
  }
  snapshot.time = entry.time;
  snapshot.pid = channel.pid();
  snapshot.tid = channel.thread_of(snapshot.tid);
  snapshot.weight = as_weight(entry.weight);
  snapshot.trigger = Trigger::malloc;
  snapshot.block = entry.block;
  snapshot.kernel_frames = {};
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
  std::erase_if(peers_, [](const Peer& peer) { return !peer.is_in_use && !peer.channel->has_more(); });
}

void MallocSource::tell_troubles(EventSink& sink) {
  const uint32_t troubles = lobby_.troubles & ~told_troubles_;
  told_troubles_ |= troubles;
  const auto tell = [&](malloc_link::Trouble trouble, const char* text) {
    if ((troubles & trouble) != 0) sink.on_event(until_, NoteEvent{text});
  };
  tell(malloc_link::kPreceded,
       "malloc is not measured in a process whose allocator comes before Hotline's sampler in LD_PRELOAD; "
       "add the "
       "allocator at the end of that list. CPU time is still recorded");
  tell(malloc_link::kUnreachable, kOutOfReach);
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

void MallocSource::set_recipe(uint32_t pid, const Recipe& recipe) const {
  for (const Peer& peer : peers_) {
    if (peer.channel->pid() == pid && peer.has_sent) peer.channel->set_recipe(recipe);
  }
}

void MallocSource::set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) const {
  for (const Peer& peer : peers_) {
    if (peer.channel->pid() == pid) peer.channel->set_thread_values(tid, values);
  }
}

}  // namespace hotline
