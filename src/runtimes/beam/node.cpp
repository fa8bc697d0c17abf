#include "runtimes/beam/node.h"

#include <algorithm>

#include "base/error.h"
#include "runtimes/beam/stack/sample_recipe.h"
#include "runtimes/beam/vm/discovery.h"

namespace hotline::beam {

void Node::poll() {
  // A VM has started its threads and loaded its first modules well within this time.
  constexpr Nanoseconds kStartUp = 3 * kSecond;
  constexpr Nanoseconds kLaterPause = 500 * kMillisecond;
  if (const Nanoseconds time = host_.now(); time >= next_search_) {
    if (time > attached_ + kStartUp) next_search_ = time + kLaterPause;
    if (!started_) discover();
    if (started_) find_scheduler_threads();
    if (!started_ && next_search_ == 0) host_.hurry();
  }
  if (!started_) return;
  started_->code.index().poll();
  if (started_->code.index().take_news()) host_.hurry();
}

void Node::discover() {
  try {
    started_ = std::make_unique<Started>(discover_vm(release_, live_, data_, data_size_), live_);
  } catch (const Error& error) {
    not_found_ = error.what();
    return;
  }
  host_.set_recipe(sample_recipe(*started_->vm));
}

// Discovery can also fail for an instant while code is being loaded.
void Node::require_started() {
  constexpr int kAttempts = 5;
  for (int i = 0; i < kAttempts && !started_; ++i) discover();
  if (!started_) give_up();
}

void Node::give_up() const {
  fail(
      "cannot read this build of Erlang/OTP {}, as {} could not be found; only its native frames are "
      "recorded",
      release_.number, not_found_);
}

// A thread that a NIF starts inherits its scheduler's name, so the oldest of a name counts.
void Node::find_scheduler_threads() {
  const Target& target = host_.target();
  std::vector<std::pair<uint32_t, SchedulerId>> found;
  for (const auto& [tid, name] : target.thread_names) {
    const auto id = schedulers_.contains(tid) ? std::nullopt : scheduler_of_thread(name);
    if (id) found.emplace_back(tid, *id);
  }
  std::ranges::sort(found, {}, [&](const auto& thread) { return thread.first - target.pid; });  // Ids wrap.
  for (const auto& [tid, id] : found) {
    const auto record = started_->vm->schedulers.find(id, live_);
    if (!record ||
        std::ranges::any_of(schedulers_, [&](const auto& known) { return known.second.record == record; })) {
      continue;
    }
    if (const auto values = thread_values(*started_->vm, *record, live_)) {
      schedulers_[tid] = {id.kind, *record};
      host_.set_thread_values(tid, *values);
    }
  }
}

void Node::begin(Walk& walk) {
  if (!started_) return;
  if (walk.snapshot().waiting && !std::exchange(noted_waiting_, true)) {
    host_.note(
        "for Erlang, waiting time is that of the scheduler threads; a process that waits in `receive` is not "
        "shown");
  }
  const auto thread = schedulers_.find(walk.snapshot().tid);
  started_->walker.begin(walk, thread != schedulers_.end() ? std::optional(thread->second) : std::nullopt);
}

Step Node::step(Walk& walk) {
  constexpr uint32_t kMoreThanAtStartUp = 200;
  if (started_) return started_->walker.step(walk);
  const Mapping* mapping = walk.mapping();
  const bool is_generated = mapping != nullptr && !(mapping->image && mapping->image->elf);
  if (is_generated && !walk.snapshot().waiting && ++samples_unexplained_ >= kMoreThanAtStartUp) give_up();
  return Step::not_mine;
}

void Node::finish(Walk& walk) {
  if (started_) started_->walker.finish(walk);
}

SiteFrames Node::symbolize(Address address) {
  require_started();
  CodeIndex& index = started_->code.index();
  CodeBlock* block = index.find(address, index.now());
  const Routine* routine = block != nullptr ? block->routine_at(address) : nullptr;
  return routine != nullptr ? block->site(*routine, address).frames() : SiteFrames{};
}

std::vector<CodeRange> Node::code_map() {
  require_started();
  std::vector<CodeRange> ranges;
  started_->code.index().for_each_block([&](const CodeBlock& block) {
    for (const Routine& routine : block.parts().routines) {
      if (routine.end == routine.start) continue;
      ranges.push_back(
          {block.parts().start + routine.start, routine.end - routine.start, block.name_of(routine)});
    }
  });
  return ranges;
}

}  // namespace hotline::beam
