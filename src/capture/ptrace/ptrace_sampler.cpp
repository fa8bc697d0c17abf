#include "capture/ptrace/ptrace_sampler.h"

#include <algorithm>
#include <csignal>
#include <future>

namespace hotline {
namespace {

// The tracer waits for it, on whichever thread it has now.
void wake_tracer() { kill(getpid(), SIGCHLD); }

}  // namespace

PtraceSampler::PtraceSampler(TracerOptions options) : options_(std::move(options)) {
  std::promise<void> seized;
  std::future<void> outcome = seized.get_future();
  thread_ = std::thread([this, seized = std::move(seized)]() mutable {
    std::optional<Tracer> tracer;
    try {
      tracer.emplace(options_, mailbox_);
    } catch (...) {
      return seized.set_exception(std::current_exception());
    }
    seized.set_value();
    tracer->run();
  });
  try {
    outcome.get();
  } catch (...) {
    thread_.join();
    throw;
  }
}

void PtraceSampler::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mailbox_.mutex);
    mailbox_.stop = true;
  }
  wake_tracer();
  thread_.join();
}

void PtraceSampler::collect(Nanoseconds until, std::vector<PendingRecord>& records) {
  const std::lock_guard lock(mailbox_.mutex);
  auto& items = mailbox_.items;
  const auto later = std::ranges::partition_point(items, [&](const auto& item) { return item.time < until; });
  collected_.assign(std::make_move_iterator(items.begin()), std::make_move_iterator(later));
  items.erase(items.begin(), later);
  mailbox_.sample_bytes = 0;
  for (const auto& item : collected_) records.push_back({item.time, this});
}

void PtraceSampler::deliver(const PendingRecord& record, EventSink& sink) {
  const auto& content = collected_[next_item_++].content;
  if (const auto* sample = std::get_if<TracerMailbox::Sample>(&content)) {
    deliver_sample(*sample, sink);
  } else if (const auto* event = std::get_if<Event>(&content)) {
    sink.on_event(record.time, *event);
  } else if (const auto [pid, held] = std::get<TracerMailbox::Claim>(content); held) {
    claimed_.insert(pid);
  } else {
    claimed_.erase(pid);
    maps_.forget(pid);
    maps_read_.erase(pid);
  }
}

void PtraceSampler::deliver_sample(const TracerMailbox::Sample& sample, EventSink& sink) {
  Snapshot snapshot = decoder_.decode(sample.wire);
  snapshot.weight = sample.weight;
  if (snapshot.trigger == Trigger::event) {
    ++samples_;
    periods_ += sample.weight;
  }
  if (!sample.maps.empty()) {
    maps_.update(snapshot.pid, sample.maps, snapshot.time, sink);
  } else if (!options_.has_perf_events && maps_read_.insert(snapshot.pid).second) {
    std::vector<MapsEntry> maps = read_maps(snapshot.pid);
    // After an exec that is still to be delivered, these are another program's maps.
    const auto stat = ThreadStat::read(snapshot.tid);
    if (stat && ProgramIdentity::of(*stat) == sample.program)
      maps_.update(snapshot.pid, std::move(maps), snapshot.time, sink);
  }
  maps_.settle(snapshot.pid, snapshot.time, sink);
  sink.on_snapshot(snapshot);
}

void PtraceSampler::release(EventSink& /*sink*/) {
  collected_.clear();
  next_item_ = 0;
  maps_read_.clear();
  // Only now, so that a child which forked from a VM and has already run another program is left alone.
  if (to_trace_.empty() || !thread_.joinable()) return;
  const std::lock_guard lock(mailbox_.mutex);
  std::ranges::copy(std::exchange(to_trace_, {}), std::back_inserter(mailbox_.wanted));
  wake_tracer();
}

void PtraceSampler::set_recipe(uint32_t pid, const Recipe& recipe) {
  const std::lock_guard lock(mailbox_.mutex);
  if (mailbox_.recipes.by_process.insert_or_assign(pid, recipe).second && !options_.whole_subject)
    to_trace_.insert(pid);
}

void PtraceSampler::stop_at_breakpoints(uint32_t pid, bool stops) {
  std::unique_lock lock(mailbox_.mutex);
  if (stops ? !mailbox_.breaking.insert(pid).second : mailbox_.breaking.erase(pid) == 0) return;
  if (stops && !options_.whole_subject) mailbox_.wanted.push_back(pid);
  mailbox_.keeping.erase(pid);
  if (!thread_.joinable()) return;
  wake_tracer();
  // So that no hit is missed once the recording is said to have begun.
  if (stops)
    mailbox_.has_kept.wait_for(lock, std::chrono::seconds(1), [&] { return mailbox_.keeping.contains(pid); });
}

void PtraceSampler::drop_recipe(uint32_t pid) {
  to_trace_.erase(pid);
  const std::lock_guard lock(mailbox_.mutex);
  mailbox_.recipes.by_process.erase(pid);
}

void PtraceSampler::set_thread_values(uint32_t /*pid*/, uint32_t tid, const Recipe::ThreadValues& values) {
  const std::lock_guard lock(mailbox_.mutex);
  mailbox_.recipes.set_thread_values(tid, values);
}

std::optional<double> PtraceSampler::take_lowered_rate() {
  const auto samples = static_cast<double>(std::exchange(samples_, 0));
  const auto periods = static_cast<double>(std::exchange(periods_, 0));
  if (!options_.may_back_off || samples >= 0.9 * periods) return std::nullopt;
  return samples / periods * kSecond / static_cast<double>(options_.period);
}

Census PtraceSampler::census() {
  const std::lock_guard lock(mailbox_.mutex);
  return mailbox_.census;
}

}  // namespace hotline
