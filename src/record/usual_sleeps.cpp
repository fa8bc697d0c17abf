#include "record/usual_sleeps.h"

#include <algorithm>

#include "capture/wait_kinds_x86_64.h"

namespace hotline {

UsualSleeps::Glimpse::Glimpse(const Snapshot& sleeper, Nanoseconds begun)
    : registers(sleeper.registers.pc(), sleeper.registers.sp(),
                sleeper.registers.get(SystemCall::kFirstArgument).value_or(0)),
      from(begun),
      until(sleeper.time) {}

void UsualSleeps::add(const Glimpse& glimpse, const Stack& stack) {
  constexpr size_t kMostKept = 8;
  if (empty() && !stack.lock) return;
  std::erase_if(latest_first_, [&](const auto& each) {
    return each.first == glimpse.registers && each.second.stack == stack.stack;
  });
  if (latest_first_.size() == kMostKept) latest_first_.pop_back();
  latest_first_.emplace(latest_first_.begin(), glimpse.registers, stack);
}

// Two callers may sleep at the same depth. If the copy shows one of them, it was made in time.
std::optional<UsualSleeps::Stack> UsualSleeps::recognise(const Glimpse& glimpse) const {
  std::optional<Stack> found;
  for (const auto& [registers, stack] : latest_first_) {
    if (registers == glimpse.registers && (!found || stack.stack == glimpse.doubtful_stack)) found = stack;
  }
  if (found && found->lock) {
    auto lock = std::make_shared<AwaitedLock>(*found->lock);
    lock->found_at = glimpse.until;
    found->lock = std::move(lock);
  }
  return found;
}

}  // namespace hotline
