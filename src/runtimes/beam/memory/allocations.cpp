#include "runtimes/beam/memory/allocations.h"

#include <algorithm>
#include <cmath>

#include "base/byte_counts.h"
#include "profile/memory.h"
#include "runtimes/beam/memory/census.h"

namespace hotline::beam {

void Allocations::copy_counts(Recipe& recipe, Recipe::Value scheduler) const {
  if (const uint32_t offset = collections_.counts_offset())
    recipe.copy(scheduler, offset, sizeof(CollectionCounts));
}

bool Allocations::set_breakpoints() {
  if (!host_.set_breakpoints(collections_.breakpoints(), true)) {
    host_.note("Erlang's heaps and message queues are measured all the same, but not what it allocates");
    return false;
  }
  host_.note(
      "Erlang's bytes are known by process, not by function or line; binaries off the heap and ETS are not "
      "counted");
  return true;
}

void Allocations::add_scheduler(uint32_t tid, SchedulerKind kind, Address record) {
  const bool is_dirty = kind != SchedulerKind::normal;
  const Address address = record + collections_.counts_offset();
  const auto counts = is_dirty || address == record ? std::nullopt : live_.read<CollectionCounts>(address);
  schedulers_.try_emplace(tid,
                          Scheduler{is_dirty, counts ? address : 0, counts.value_or(CollectionCounts{})});
}

void Allocations::on_hit(const HeapView& view, const Snapshot& hit) {
  using enum NewBytes::Seen;
  const auto found = schedulers_.find(hit.tid);
  if (found == schedulers_.end()) return;
  Scheduler& scheduler = found->second;
  const std::optional<NewBytes> found_bytes = collections_.take(view, hit, scheduler.is_dirty);
  if (!found_bytes) return host_.note("some of Erlang's heaps could not be read, so bytes are missing");
  const auto [bytes, seen] = *found_bytes;
  const SnapshotMemory memory(hit.memory);
  const auto counts = memory.read<CollectionCounts>(scheduler.counts);
  if (counts && seen == at_collection) scheduler.rests.on_collection(*counts, bytes);
  if (bytes == 0) return;
  Sums& sums = scheduler.round[view.process().pid()];
  sums.task = names_.task(view.process(), memory);
  (seen == at_collection ? sums.collected
   : seen == always      ? sums.always
                         : sums.elsewhere) += static_cast<double>(bytes);
  if (seen != always) sums.weight = static_cast<double>(hit.weight) / kWholeHit;
  seen_bytes_ += static_cast<double>(bytes);
  time_ = hit.time;
}

void Allocations::end_round() {
  const bool is_proven =
      std::ranges::any_of(schedulers_, [](const auto& each) { return each.second.rests.is_proven(); });
  for (auto& [tid, scheduler] : schedulers_) {
    if (is_proven && scheduler.counts != 0) scheduler.rests.take_as_proven();
    end_round(scheduler);
    // At the end of the profile, the node may be gone.
    if (scheduler.counts != 0)
      scheduler.latest = live_.read<CollectionCounts>(scheduler.counts).value_or(scheduler.latest);
  }
}

void Allocations::end_round(Scheduler& scheduler) {
  constexpr double kWorstGuess = 32;
  Rests& rests = scheduler.rests;
  const double unseen = rests.unseen_collections();
  const bool has_window = rests.has_window();
  const Rests::Extra extra = has_window ? rests.end_window() : Rests::Extra{};
  add_again(scheduler.earlier_window, extra.earlier);
  for (const auto& [pid, sums] : scheduler.round) {
    // The VM does not count exits, but they were passed over as often as the collections beside them.
    const double other_weight =
        sums.weight > 1 && unseen > 0 ? std::min(1 + unseen, sums.weight * kWorstGuess) : sums.weight;
    add(sums.collected * (rests.is_proven() ? 1 + extra.latest : sums.weight) +
            sums.elsewhere * other_weight + sums.always,
        sums.task);
  }
  if (has_window) std::swap(scheduler.earlier_window, scheduler.round);
  scheduler.round.clear();
}

void Allocations::add_again(const Round& window, double times) {
  if (times == 0) return;
  for (const auto& [pid, sums] : window) add(sums.collected * times, sums.task);
}

void Allocations::end_profile() {
  const std::string unexplained = "[not sampled: the breakpoints rested]";
  end_round();
  for (auto& [tid, scheduler] : schedulers_) {
    add_again(scheduler.earlier_window, scheduler.rests.end_rest(scheduler.latest));
    add(scheduler.rests.take_unexplained(), {unexplained},
        Site(named_frame(unexplained, FrameKind::activity)));
  }
  if (std::exchange(all_bytes_, 0) > 2 * std::exchange(seen_bytes_, 0)) {
    host_.note(
        "Erlang collected too often to watch all the time, so shares of bytes are estimates; a longer "
        "recording makes them closer");
  }
}

void Allocations::add(double bytes, const KnownNames::Task& task) {
  add(bytes, task, process_site(task.name));
}

void Allocations::add(double bytes, const KnownNames::Task& task, const Site& site) {
  if (bytes < 1) return;
  all_bytes_ += bytes;
  host_.add_figure({kAllocMeasure, kBytes, whole_bytes(bytes), &site, task.name, task.pid, time_});
}

}  // namespace hotline::beam
