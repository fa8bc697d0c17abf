#include "pipeline/observed_process.h"

#include <algorithm>
#include <cmath>

#include "base/byte_counts.h"
#include "base/error.h"
#include "profile/memory.h"

namespace hotline {
namespace {

constexpr Nanoseconds kHurryTime = 100 * kMillisecond;

}  // namespace

ObservedProcess::ObservedProcess(SharedState& shared, Target target, std::string name)
    : shared_(shared),
      target_(std::move(target)),
      name_(std::move(name)),
      runtime_settled_(shared.runtimes.size()) {}

ObservedProcess::~ObservedProcess() {
  end_profile();
  drop_breakpoints();
  active_.clear();
  if (has_recipe_) shared_.follower->drop_recipe(target_.pid);
}

template <typename Action>
void ObservedProcess::for_each_runtime(Action&& action) {
  for (size_t index = 0; index < active_.size();) {
    try {
      calling_ = active_[index].first;
      if (action(*active_[index].second)) return;
      ++index;
    } catch (const Error& error) {
      drop_runtime(index, error.what());
    }
  }
}

template <typename Action>
void ObservedProcess::for_breaking_runtime(Action&& action) {
  for_each_runtime([&](RuntimeProcess& runtime) { return calling_ == breaking_ && (action(runtime), true); });
}

void ObservedProcess::add_thread(uint32_t tid, std::string name) {
  if (tid == target_.pid && name != name_) {
    name_ = name;
    publish_process();
  }
  if (has_exited() && target_.is_live) target_.memory = LiveMemory(tid, shared_.machine);
  target_.thread_names[tid] = std::move(name);
  if (const auto entry = threads_.find(tid); entry != threads_.end()) {
    entry->second.full_name.clear();
    publish_thread(tid, entry->second);
    for_each_runtime([&](RuntimeProcess& runtime) { return runtime.on_rename(tid), false; });
  }
}

void ObservedProcess::remove_thread(uint32_t tid) {
  target_.thread_names.erase(tid);
  threads_.erase(tid);
  recipes_.remove_thread(tid);
  if (has_recipe_) shared_.follower->set_thread_values(target_.pid, tid, {});
  // A main thread that has exited has no memory to read through.
  const bool has_main_thread = target_.thread_names.contains(target_.pid);
  if (target_.is_live) {
    target_.memory = LiveMemory(has_exited()      ? 0
                                : has_main_thread ? target_.pid
                                                  : target_.thread_names.begin()->first,
                                shared_.machine);
  }
}

ProcessId ObservedProcess::id() {
  if (id_ == ProcessId::none) {
    id_ = shared_.collector.new_process();
    publish_process();
  }
  return id_;
}

ObservedProcess::ThreadEntry& ObservedProcess::thread(uint32_t tid) {
  ThreadEntry& entry = threads_[tid];
  if (entry.id == ThreadId::none) {
    entry.id = shared_.collector.new_thread();
    publish_thread(tid, entry);
  }
  return entry;
}

void ObservedProcess::note(std::string text) {
  if (notes_.size() < SharedState::kMaxNotes) notes_.insert(text);
  shared_.note(std::move(text));
}

void ObservedProcess::begin_profile() {
  for (const std::string& text : notes_) {
    if (!has_exited()) shared_.note(text);
  }
  id_ = ProcessId::none;
  absl::erase_if(threads_, [&](const auto& entry) { return !target_.thread_names.contains(entry.first); });
  for (auto& [tid, entry] : threads_) entry = {.full_name = std::move(entry.full_name)};
  for (const Mapping& mapping : target_.mappings.all()) mapping.recorded = false;
}

void ObservedProcess::end_profile() {
  if (!measures_memory()) return;
  for_each_runtime([](RuntimeProcess& runtime) { return runtime.end_profile(), false; });
  for (const Sample& sample : held_memory_.take_samples())
    shared_.collector.add_to_measure(kLiveMeasure, kBytes, sample);
}

void ObservedProcess::add_figure(const Figure& figure) {
  Collector& collector = shared_.collector;
  collector.add_to_measure(
      figure.measure, figure.unit,
      {.time = figure.time - std::min(figure.time, shared_.start_time),
       .weight = figure.value,
       .stack = collector.stack(StackId::none, {.location = collector.location(*figure.site)}),
       .thread = thread(target_.pid).id,
       .task = collector.task(figure.task),
       .label = collector.label(figure.label)});
}

bool ObservedProcess::set_breakpoints(const std::vector<Breakpoint>& breakpoints, bool needs_recipe) {
  if (!measures_memory() || has_exited()) return false;
  try {
    if (breaking_.value_or(calling_) != calling_)
      fail("--alloc follows only the first VM of a process that has several");
    if (shared_.breakpoints != nullptr)
      shared_.breakpoints->set_breakpoints(target_.pid, breakpoints, needs_recipe);
    breaking_ = calling_;
    return true;
  } catch (const Error& refusal) {
    note(refusal.what());
    return false;
  }
}

void ObservedProcess::drop_breakpoints() {
  if (std::exchange(breaking_, {}) && shared_.breakpoints != nullptr)
    shared_.breakpoints->set_breakpoints(target_.pid, {}, false);
}

Allocation ObservedProcess::on_breakpoint(const Snapshot& snapshot) {
  Allocation allocation;
  for_breaking_runtime([&](RuntimeProcess& runtime) { allocation = runtime.on_breakpoint(snapshot); });
  hit_weight_ += static_cast<double>(snapshot.weight);
  hit_bytes_ += static_cast<double>(snapshot.weight) * static_cast<double>(allocation.bytes) / kWholeHit;
  return allocation;
}

std::optional<double> ObservedProcess::take_correction() {
  std::optional<double> factor;
  for_breaking_runtime([&](RuntimeProcess& runtime) { factor = runtime.take_correction(); });
  return factor;
}

int64_t ObservedProcess::on_missed_hits(int64_t weight) {
  for_breaking_runtime([](RuntimeProcess& runtime) { runtime.on_missed_hits(); });
  if (hit_weight_ <= 0 || weight <= 0) return 0;
  return whole_bytes(hit_bytes_ / hit_weight_ * static_cast<double>(weight));
}

void ObservedProcess::publish_process() {
  if (id_ != ProcessId::none)
    shared_.collector.batch().processes.push_back({id_, target_.pid, name_, program_, executable_});
}

void ObservedProcess::publish_thread(uint32_t tid, const ThreadEntry& entry) {
  if (entry.id == ThreadId::none) return;
  const auto kernels = target_.thread_names.find(tid);
  const std::string& name = !entry.full_name.empty()                ? entry.full_name
                            : kernels != target_.thread_names.end() ? kernels->second
                                                                    : name_;
  const ProcessId process = id();
  shared_.collector.batch().threads.push_back({entry.id, process, tid, name});
}

void ObservedProcess::name_thread(uint32_t tid, std::string name) {
  if (!target_.thread_names.contains(tid)) return;
  ThreadEntry& entry = threads_[tid];
  if (entry.full_name == name) return;
  entry.full_name = std::move(name);
  publish_thread(tid, entry);
}

void ObservedProcess::name_program(std::string name) {
  if (program_ == name) return;
  program_ = std::move(name);
  publish_process();
}

void ObservedProcess::set_executable(std::string path) {
  executable_ = std::move(path);
  publish_process();
}

bool ObservedProcess::change_own_child(const ByteChange& change) {
  return shared_.own_children && !has_exited() && change_byte(target_.thread_names.begin()->first, change);
}

void ObservedProcess::set_recipe(const Recipe& recipe) {
  if (shared_.follower == nullptr || has_exited()) return;
  has_recipe_ = true;
  shared_.follower->set_recipe(target_.pid, recipes_.set(calling_, recipe));
}

void ObservedProcess::set_thread_values(uint32_t tid, const Recipe::ThreadValues& values) {
  if (shared_.follower == nullptr || !target_.thread_names.contains(tid)) return;
  has_recipe_ = true;
  shared_.follower->set_thread_values(target_.pid, tid, recipes_.set_thread_values(calling_, tid, values));
}

void ObservedProcess::hurry() { shared_.hurry_until = now() + kHurryTime; }

void ObservedProcess::offer(const Mapping& mapping) {
  for_each_runtime([&](RuntimeProcess& runtime) { return runtime.on_mapping(mapping), false; });
  for (size_t index = 0; index < runtime_settled_.size(); ++index) {
    if (runtime_settled_[index]) continue;
    try {
      calling_ = index;
      auto runtime = shared_.runtimes[index]->attach(*this, mapping);
      if (!runtime) continue;
      const auto later =
          std::find_if(active_.begin(), active_.end(), [&](auto& each) { return each.first > index; });
      active_.emplace(later, index, std::move(runtime));
      polled_round_ = 0;
      hurry();
    } catch (const Error& error) {
      note(error.what());
    }
    runtime_settled_[index] = true;
  }
}

void ObservedProcess::drop_runtime(size_t index, const std::string& why) {
  note(why);
  if (breaking_ == active_[index].first) drop_breakpoints();
  if (const auto rest = recipes_.remove(active_[index].first); rest && !has_exited())
    shared_.follower->set_recipe(target_.pid, *rest);
  active_.erase(active_.begin() + static_cast<ptrdiff_t>(index));
}

void ObservedProcess::poll(uint64_t round) {
  if (std::exchange(polled_round_, round) == round || has_exited()) return;
  for_each_runtime([](RuntimeProcess& runtime) { return runtime.poll(), false; });
}

bool ObservedProcess::can_wait() const {
  return std::ranges::all_of(active_, [](const auto& each) { return each.second->can_wait(); });
}

void ObservedProcess::unwind(Walk& walk) {
  for_each_runtime([&](RuntimeProcess& runtime) { return runtime.begin(walk), false; });
  for (size_t steps = 0;; ++steps) {
    Step step = Step::not_mine;
    for_each_runtime([&](RuntimeProcess& runtime) { return (step = runtime.step(walk)) != Step::not_mine; });
    if (step == Step::not_mine) step = walk.step_native();
    if (step == Step::ended) break;
    if (std::max(steps, walk.frames().size()) >= Walk::kMaxFrames) {
      walk.truncate("too many frames");
      break;
    }
  }
  for_each_runtime([&](RuntimeProcess& runtime) { return runtime.finish(walk), false; });
}

std::optional<AwaitedLock> ObservedProcess::find_lock(Walk& walk) {
  std::optional<AwaitedLock> lock;
  for_each_runtime([&](RuntimeProcess& runtime) {
    auto* finder = dynamic_cast<LockFinder*>(&runtime);
    if (finder != nullptr && (lock = finder->find_lock(walk))) lock->runtime = calling_;
    return lock.has_value();
  });
  return lock ? lock : c_library_locks_.find_lock(walk);
}

std::optional<LockHolder> ObservedProcess::holder_of(const AwaitedLock& lock) {
  std::optional<LockHolder> holder = lock.runtime ? std::nullopt : c_library_locks_.holder_of(lock);
  for_each_runtime([&](RuntimeProcess& runtime) {
    if (calling_ == lock.runtime) holder = dynamic_cast<LockFinder&>(runtime).holder_of(lock);
    return false;
  });
  if (!holder || !holder->is_own_id) return holder;
  const uint32_t tid = c_library_locks_.thread_known_as(holder->tid);
  return tid != 0 ? LockHolder{tid} : LockHolder::unknown(kHolderIsGone);
}

SiteFrames ObservedProcess::symbolize(Address address) {
  SiteFrames frames;
  for_each_runtime([&](RuntimeProcess& runtime) { return !(frames = runtime.symbolize(address)).empty(); });
  return frames;
}

std::shared_ptr<LateNames> ObservedProcess::late_names() {
  std::shared_ptr<LateNames> names;
  for_each_runtime([&](RuntimeProcess& runtime) { return (names = runtime.late_names()) != nullptr; });
  return names;
}

std::vector<CodeRange> ObservedProcess::code_map() {
  std::vector<CodeRange> all;
  for_each_runtime([&](RuntimeProcess& runtime) {
    // As in symbolize(), the first to know an address names it; a VM's own perf map would repeat it.
    std::ranges::stable_sort(all, {}, &CodeRange::start);
    std::vector<CodeRange> ranges = runtime.code_map();
    std::erase_if(ranges, [&](const CodeRange& range) {
      const auto after = std::ranges::upper_bound(all, range.start, {}, &CodeRange::start);
      return after != all.begin() && range.start - after[-1].start < after[-1].size;
    });
    all.insert(all.end(), ranges.begin(), ranges.end());
    return false;
  });
  return all;
}

}  // namespace hotline
