#include "record/lock_waits.h"

#include <fmt/core.h>

#include <algorithm>

namespace hotline {
namespace {

using Reading = LockLog::Reading;

const Reading* nearest(std::span<const Reading> readings, Nanoseconds time) {
  if (readings.empty()) return nullptr;
  const auto next = std::ranges::upper_bound(readings, time, {}, &Reading::time);
  if (next == readings.begin()) return &*next;
  const Reading& before = next[-1];
  return next == readings.end() || time - std::min(time, before.until) < next->time - time ? &before : &*next;
}

bool tell_the_same(const Reading* one, const Reading* other) {
  const auto place_of = [](const Reading& reading) {
    return reading.place ? std::tuple(reading.place->sample.stack, reading.place->sample.thread,
                                      reading.place->sample.task, reading.place->late_names.get())
                         : std::tuple<StackId, ThreadId, StringId, LateNames*>();
  };
  return one == other || (one->holder == other->holder && place_of(*one) == place_of(*other));
}

}  // namespace

LockWaits::LockWaits(Pipeline& pipeline, Nanoseconds period, bool polls)
    : pipeline_(pipeline), period_(period), polls_(polls) {}

LockWaits::Lock& LockWaits::lock_of(uint32_t pid, const Stack& stack) {
  processes_.insert(pid);
  return locks_.try_emplace(key_of(pid, stack), Lock{LockLog((polls_ ? 75 : 25) * kMicrosecond), pid})
      .first->second;
}

void LockWaits::watch(uint32_t pid, uint32_t tid, const Stack& stack, Nanoseconds fell_asleep) {
  const Key key = key_of(pid, stack);
  Lock& lock = lock_of(pid, stack);
  Contender& contender = contenders_[tid];
  stop_waiting(contender);
  contender.lock = key;
  lock.sleepers[contender.asleep.emplace(fell_asleep, tid)] = stack.lock;
  awaited_[key] = &lock;
  read(key, lock);
}

void LockWaits::glance(uint32_t pid, const Stack& stack) {
  Lock& lock = lock_of(pid, stack);
  add_reading(key_of(pid, stack), lock, pipeline_.processes().get(pid).holder_of(*stack.lock),
              lock.sleepers.empty() ? stack.lock->found_at : lock.sleepers.begin()->first.first);
}

void LockWaits::stop_waiting(Contender& contender) {
  const auto sleeper = std::exchange(contender.asleep, std::nullopt);
  if (!sleeper) return;
  Lock& lock = locks_.at(contender.lock);
  lock.sleepers.erase(*sleeper);
  if (lock.sleepers.empty()) awaited_.erase(contender.lock);
}

// A sleep that was not read may have been on the thread's usual lock.
void LockWaits::on_wake_up(uint32_t tid, const Stack* stack, Nanoseconds earliest, Nanoseconds latest) {
  const auto contender = contenders_.find(tid);
  if (contender == contenders_.end()) return;
  if (stack == nullptr || stack->lock) locks_.at(contender->second.lock).log.add_wake_up(earliest, latest);
  stop_waiting(contender->second);
}

void LockWaits::forget_thread(uint32_t tid) {
  if (auto contender = contenders_.extract(tid)) stop_waiting(contender.mapped());
}

LockWaits::Place LockWaits::place_of(const Snapshot& snapshot, const Stack& stack) {
  return {pipeline_.sample_of(snapshot, stack), stack.late_names};
}

void LockWaits::on_sample(const Snapshot& snapshot, const Stack& stack) {
  if (processes_.contains(snapshot.pid))
    histories_[snapshot.tid].add_sample(snapshot.time, place_of(snapshot, stack));
}

void LockWaits::on_absence(uint32_t pid, uint32_t tid, ThreadHistory::Absence absence, const Stack* stack) {
  if (!processes_.contains(pid)) return;
  if (stack != nullptr && stack->wait != WaitKind::unknown)
    absence.place = place_of({.pid = pid, .tid = tid, .waiting = true}, *stack);
  histories_[tid].add_absence(std::move(absence));
}

// A Java lock is found through its waiter, who may just have woken. The newest is the least likely to have.
void LockWaits::read(const Key& key, Lock& lock) {
  constexpr int kMostAttempts = 3;
  ObservedProcess& process = pipeline_.processes().get(lock.pid);
  std::optional<LockHolder> holder;
  int attempts = 0;
  for (auto each = lock.sleepers.rbegin();
       !holder && each != lock.sleepers.rend() && attempts++ < kMostAttempts; ++each) {
    holder = process.holder_of(*each->second);
  }
  add_reading(key, lock, holder, lock.sleepers.begin()->first.first);
}

// 0 once this tick has asked too often.
char LockWaits::state_of(uint32_t pid, uint32_t tid) {
  if (probes_left_ == 0) return 0;
  --probes_left_;
  std::optional<ThreadProbe>& probe = contenders_.at(tid).probe;
  if (!probe) probe.emplace(pid, tid);
  return probe->stat().value_or(ThreadStat{}).state;
}

// A woken thread may wait long for a CPU, and we hear of it only when it gets one. Meanwhile the lock can
// change hands unseen. Most locks wake the waiter of longest standing.
bool LockWaits::has_woken_waiter(const Lock& lock) {
  constexpr size_t kMostProbed = 3;
  auto sleeper = lock.sleepers.begin();
  for (size_t count = 0; count < kMostProbed && sleeper != lock.sleepers.end(); ++count, ++sleeper) {
    if (state_of(lock.pid, sleeper->first.second) == 'R') return true;
  }
  return false;
}

void LockWaits::add_reading(const Key& key, Lock& lock, std::optional<LockHolder> holder,
                            Nanoseconds contended_since) {
  if (!holder) return;
  lock.read_at = clock_now();
  Reading reading{
      .time = lock.read_at, .until = lock.read_at, .contended_since = contended_since, .holder = *holder};
  if (const uint32_t tid = holder->tid) {
    contenders_.try_emplace(tid, Contender{key});
    reading.owner = pipeline_.processes().get(lock.pid).thread(tid).id;
    reading.holder_slept = polls_ && state_of(lock.pid, tid) == 'S';
    reading.is_unwatched = !reading.holder_slept && has_woken_waiter(lock);
    new_holders_.push_back(tid);
  }
  lock.log.add(std::move(reading));
}

void LockWaits::poll(Nanoseconds tick_start, const std::function<bool(uint32_t, Nanoseconds)>& has_slept) {
  constexpr size_t kMostReadings = 64;
  constexpr size_t kMostProbes = 12;
  std::vector<std::pair<Key, Lock*>> due;
  for (const auto& [key, lock] : awaited_) {
    if (lock->read_at >= tick_start) continue;
    Reading* latest = lock->log.latest();
    if (latest != nullptr && latest->holder.tid != 0 && has_slept(latest->holder.tid, latest->time)) {
      lock->read_at = latest->until = tick_start;
    } else {
      due.emplace_back(key, lock);
    }
  }
  if (due.size() > kMostReadings) {
    std::ranges::nth_element(due, due.begin() + kMostReadings, {},
                             [](const auto& each) { return each.second->read_at; });
    due.resize(kMostReadings);
  }
  for (const auto& [key, lock] : due) read(key, *lock);
  probes_left_ = kMostProbes;
}

void LockWaits::add_wait(const Snapshot& wait, const Stack& stack, Nanoseconds until) {
  waits_.push_back({key_of(wait.pid, stack), place_of(wait, stack), wait.time, stack.lock->found_at, until});
}

const Site& LockWaits::site_for(const Reading* unplaced) {
  const std::string_view why = unplaced == nullptr         ? "the lock could not be read"
                               : unplaced->holder.tid != 0 ? "no sample fell where it held the lock"
                                                           : unplaced->holder.why_unknown;
  if (why.empty()) return no_holder_;
  auto found = unknown_holders_.find(why);
  if (found == unknown_holders_.end()) {
    const Site site(named_frame(fmt::format("[unknown holder: {}]", why), FrameKind::activity));
    found = unknown_holders_.emplace(why, site).first;
  }
  return found->second;
}

void LockWaits::add_part(const Wait& wait, int64_t weight, Nanoseconds time, const Reading* reading) {
  Sample part = wait.place.sample;
  part.weight = weight;
  part.owner = reading != nullptr ? reading->owner : ThreadId::none;
  pipeline_.add_sample(part, time, wait.place.late_names);

  Place sighting = reading != nullptr && reading->place
                       ? *reading->place
                       : Place{{.stack = pipeline_.with_leaf({}, site_for(reading)).stack,
                                .thread = part.owner != ThreadId::none ? part.owner : part.thread}};
  sighting.sample.weight = 0;
  sighting.sample.label = part.label;
  sighting.sample.owner = part.owner;
  pipeline_.add_sample(sighting.sample, time, sighting.late_names);
}

// Each part goes to the reading that is nearest to a point in it.
void LockWaits::share_out(const Wait& wait, int64_t weight_of_a_part) {
  const auto lock = locks_.find(wait.lock);
  const std::span<const Reading> readings =
      lock == locks_.end() ? std::span<const Reading>() : lock->second.log.during(wait.found_at, wait.until);
  const int64_t weight = wait.place.sample.weight;
  const int64_t parts = readings.size() <= 1 ? 1 : (weight + weight_of_a_part - 1) / weight_of_a_part;
  const auto time_at = [&](double periods) {
    const double offset = (periods - static_cast<double>(weight) / 2) * static_cast<double>(period_);
    return wait.middle + static_cast<int64_t>(offset);
  };
  const double phase = std::uniform_real_distribution()(random_);
  const auto reading_of = [&](int64_t part) {
    return nearest(readings, time_at((static_cast<double>(part) + phase) * static_cast<double>(weight) /
                                     static_cast<double>(parts)));
  };
  for (int64_t first = 0, end = 0; first < parts; first = end) {
    const Reading* reading = reading_of(first);
    for (++end; end < parts && tell_the_same(reading, reading_of(end));) ++end;
    const int64_t from = first * weight / parts;
    const int64_t until = end * weight / parts;
    add_part(wait, until - from, time_at(static_cast<double>(from + until) / 2), reading);
  }
}

void LockWaits::settle(Nanoseconds known_until) {
  // However many threads wait, the file grows about as it would with a few.
  constexpr int64_t kMostParts = 2000;
  constexpr Nanoseconds kRemembered = 5 * kSecond;
  for (auto& [key, lock] : locks_) lock.log.place_holders(histories_, known_until, random_);
  int64_t weight = 0;
  for (const Wait& wait : waits_) weight += wait.place.sample.weight;
  for (const Wait& wait : std::exchange(waits_, {})) share_out(wait, weight / kMostParts + 1);

  histories_.clear();
  processes_.clear();
  absl::erase_if(locks_, [&](const auto& entry) {
    return entry.second.sleepers.empty() && entry.second.read_at + kRemembered < known_until;
  });
  absl::erase_if(contenders_, [&](const auto& entry) { return !locks_.contains(entry.second.lock); });
  for (auto& [key, lock] : locks_) {
    lock.log.forget_before(known_until);
    processes_.insert(lock.pid);
  }
}

void LockWaits::clear() {
  awaited_.clear();
  locks_.clear();
  processes_.clear();
  contenders_.clear();
  histories_.clear();
}

}  // namespace hotline
