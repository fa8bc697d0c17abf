#include "record/usual_sleeps.h"

#include <algorithm>

#include "capture/wait_kinds_x86_64.h"

namespace hotline {
namespace {

UsualSleeps::Stack found_at(UsualSleeps::Stack stack, Nanoseconds time) {
  if (!stack.lock) return stack;
  auto lock = std::make_shared<AwaitedLock>(*stack.lock);
  lock->found_at = time;
  stack.lock = std::move(lock);
  return stack;
}

}  // namespace

UsualSleeps::Glimpse::Glimpse(const Snapshot& sleeper, Nanoseconds begun)
    : registers(sleeper.registers.pc(), sleeper.registers.sp(),
                sleeper.registers.get(SystemCall::kFirstArgument).value_or(0)),
      from(begun),
      until(sleeper.time) {}

void UsualSleeps::add(const Glimpse& glimpse) {
  constexpr size_t kMostKept = 8;
  const Stack& stack = glimpse.stack;
  if (stack.lock) latest_lock_wait_ = glimpse.until;
  ++(stack.lock ? lock_waits_ : others_);
  if (empty() && !stack.lock) return;
  std::erase_if(latest_first_, [&](const auto& each) {
    return each.first == glimpse.registers && each.second.stack == stack.stack;
  });
  if (latest_first_.size() == kMostKept) latest_first_.pop_back();
  latest_first_.emplace(latest_first_.begin(), glimpse.registers, stack);
}

// Two callers may sleep at the same depth. If the copy shows one of them, it was made in time; if not, the
// registers prove only a wait for the same lock.
std::optional<UsualSleeps::Stack> UsualSleeps::recognise(const Glimpse& glimpse) const {
  std::optional<Stack> found;
  for (const auto& [registers, stack] : latest_first_) {
    if (registers == glimpse.registers && (stack.stack == glimpse.stack.stack || (stack.lock && !found)))
      found = stack;
  }
  return found ? std::optional(found_at(*found, glimpse.until)) : std::nullopt;
}

std::optional<UsualSleeps::Stack> UsualSleeps::wait_for_some_lock() const {
  constexpr uint64_t kLeastMajority = 10;
  if (lock_waits_ < kLeastMajority * others_ + 3) return std::nullopt;
  const auto wait =
      std::ranges::find_if(latest_first_, [](const auto& each) { return each.second.lock != nullptr; });
  return wait == latest_first_.end() ? std::nullopt : std::optional(found_at(wait->second, INT64_MAX));
}

}  // namespace hotline
