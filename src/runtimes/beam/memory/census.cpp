#include "runtimes/beam/memory/census.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/byte_counts.h"
#include "profile/memory.h"
#include "runtimes/beam/terms/names.h"

namespace hotline::beam {
namespace {

constexpr Nanoseconds kTimeForEachOfCpu = 50;  // 2% of a core.
constexpr Nanoseconds kSavings = 100 * kMillisecond * kTimeForEachOfCpu;
constexpr Nanoseconds kLongestTurn = 5 * kMillisecond;  // Samples wait meanwhile.
constexpr Nanoseconds kLookInterval = 90 * kMillisecond;
constexpr size_t kSlotsAtOnce = 16 << 10;
constexpr size_t kBytesAtOnce = 256 << 10;

}  // namespace

Site process_site(std::string_view name) {
  return Site(named_frame(fmt::format("[process {}]", name), FrameKind::stub, RuntimeKind::erlang));
}

void Census::poll() {
  const Nanoseconds now = host_.now();
  const bool is_due = now >= next_look_;
  if (now + kSavings < paid_until_ || (!is_due && next_slot_ == 0)) return;
  const Nanoseconds before = cpu_time();
  if (is_due) next_look_ = now + kLookInterval;
  // A sweep of many processes takes seconds, and the largest are worth a look more often.
  if (is_due && next_slot_ != 0) revisit_leaders();
  sweep_for(kLongestTurn);
  paid_until_ = std::max(paid_until_, now) + (cpu_time() - before) * kTimeForEachOfCpu;
}

void Census::sweep_for(Nanoseconds time) {
  const Nanoseconds end = cpu_time() + time;
  while (sweep_some_slots() && cpu_time() < end) {
  }
}

// False once the sweep is over.
bool Census::sweep_some_slots() {
  slots_.resize(std::min(kSlotsAtOnce, vm_.process_table_size - next_slot_));
  const std::span out(reinterpret_cast<uint8_t*>(slots_.data()), slots_.size() * sizeof(Address));
  if (!live_.read_into(vm_.process_table + next_slot_ * sizeof(Address), out)) return false;
  next_slot_ += slots_.size();
  std::erase(slots_, 0);
  std::ranges::sort(slots_);
  // Processes lie side by side, and a system call costs as much as the copy of a page.
  for (size_t first = 0, end = 0; first < slots_.size(); first = end) {
    while (++end < slots_.size() && slots_[end] - slots_[end - 1] <= kPageSize &&
           slots_[end] - slots_[first] <= kBytesAtOnce) {
    }
    visit(std::span(slots_).subspan(first, end - first));
  }
  if (next_slot_ == vm_.process_table_size) end_sweep();
  return next_slot_ != 0;
}

void Census::visit(std::span<const Address> neighbours) {
  const size_t size = neighbours.back() - neighbours.front() + layout_.size();
  bytes_.resize(std::max(size, bytes_.size()));
  if (!live_.read_into(neighbours.front(), std::span(bytes_).first(size))) return;
  for (const Address address : neighbours) {
    const HeapView view({address, Bytes(bytes_).subspan(address - neighbours.front(), layout_.size())},
                        layout_);
    const std::optional<Sizes> sizes = read_sizes(view);
    if (!sizes) continue;
    for (const Kind kind : {heap, queue}) sweep_total_[kind] += (*sizes)[kind];
    if (Leader* leader = rank(view.process(), *sizes, nullptr)) leader->in_sweep = *sizes;
  }
}

void Census::end_sweep() {
  for (const Kind kind : {heap, queue}) {
    for (const Leader* leader : rows_of(kind)) sweep_total_[kind] -= leader->in_sweep[kind];
    latest_others_[kind] = std::min(sweep_total_[kind], kMostSampleBytes);
    largest_others_[kind] = std::max(largest_others_[kind], latest_others_[kind]);
  }
  for (auto& [pid, leader] : leaders_) leader.in_sweep = {};
  sweep_total_ = {};
  next_slot_ = 0;
  has_swept_ = true;
}

void Census::revisit_leaders() {
  std::vector<uint8_t> bytes(layout_.size());
  for (auto& [pid, leader] : leaders_) {
    const HeapView view({leader.address, bytes}, layout_);
    if (!live_.read_into(leader.address, bytes) || view.process().pid() != pid || view.process().is_free()) {
      leader.latest = {};
    } else if (const std::optional<Sizes> sizes = read_sizes(view)) {
      rank(view.process(), *sizes, nullptr);
    }
  }
}

// Of a process that runs on meanwhile.
std::optional<Census::Sizes> Census::read_sizes(const HeapView& view) const {
  const ProcessView process = view.process();
  const auto heap_bytes = is_pid(process.pid()) && !process.is_free() ? view.heap_bytes() : std::nullopt;
  if (!heap_bytes) return std::nullopt;
  uint64_t messages = view.queued_messages();
  if (view.may_be_fetching()) {
    const auto again = live_.read_bytes(process.address(), layout_.size());
    if (!again) return std::nullopt;
    messages = std::min(messages, HeapView({process.address(), *again}, layout_).queued_messages());
  }
  return Sizes{*heap_bytes, messages + view.buffered_messages(live_)};
}

void Census::observe(const HeapView& stopped, const SnapshotMemory& snapshot) {
  if (const auto bytes = stopped.heap_bytes())
    rank(stopped.process(), {*bytes, stopped.queued_messages()}, &snapshot);
}

// Null if the process is too small to keep. It adds no entry for one that is kept already.
Census::Leader* Census::rank(const ProcessView& process, const Sizes& sizes, const SnapshotMemory* snapshot) {
  auto found = leaders_.find(process.pid());
  if (found == leaders_.end()) {
    if (sizes[heap] <= entry_sizes_[heap] && sizes[queue] <= entry_sizes_[queue]) return nullptr;
    if (leaders_.size() >= 3 * kRows) drop_the_small();
    found = leaders_.emplace(process.pid(), Leader{process.pid(), process.address()}).first;
  }
  Leader& leader = found->second;
  const bool has_new_name = process.registration() != 0 && process.registration() != leader.registration;
  if (leader.task.empty() || leader.task == KnownNames::kUnknownTask || has_new_name) {
    leader.task = snapshot != nullptr ? names_.task(process, *snapshot).name : names_.task_now(process);
    leader.registration = process.registration();
  }
  leader.latest = sizes;
  for (const Kind kind : {heap, queue}) leader.largest[kind] = std::max(leader.largest[kind], sizes[kind]);
  return &leader;
}

std::vector<Census::Leader*> Census::first_by(Kind kind) {
  std::vector<Leader*> first;
  for (auto& [pid, leader] : leaders_) {
    if (leader.largest[kind] != 0) first.push_back(&leader);
  }
  std::ranges::sort(first, {},
                    [&](const Leader* each) { return std::pair(~each->largest[kind], each->pid); });
  first.resize(std::min(first.size(), kRows));
  return first;
}

// Whoever looks at a long queue wants its heap too.
std::vector<Census::Leader*> Census::rows_of(Kind kind) {
  constexpr size_t kQueuesWithHeaps = 10;
  std::vector<Leader*> rows = first_by(kind);
  const std::vector<Leader*> queues = first_by(queue);
  for (size_t index = 0; index < std::min(queues.size(), kQueuesWithHeaps); ++index) {
    if (std::ranges::count(rows, queues[index]) == 0) rows.push_back(queues[index]);
  }
  return rows;
}

void Census::drop_the_small() {
  absl::flat_hash_map<Term, Leader> kept;
  for (const Kind kind : {heap, queue}) {
    const std::vector<Leader*> first = first_by(kind);
    entry_sizes_[kind] = first.size() == kRows ? first.back()->largest[kind] : 0;
    for (const Leader* leader : first) kept.try_emplace(leader->pid, *leader);
  }
  leaders_ = std::move(kept);
}

void Census::report() {
  constexpr Nanoseconds kTimeToEndFirstSweep = 300 * kMillisecond;
  constexpr std::string_view kOthers = "[other processes]";
  constexpr std::pair<std::string_view, std::string_view> kMeasures[] = {{kHeapMeasure, kBytes},
                                                                         {kQueueMeasure, "messages"}};
  if (!has_swept_) sweep_for(kTimeToEndFirstSweep);
  revisit_leaders();
  for (const Kind kind : {heap, queue}) {
    const auto add = [&](uint64_t value, const Site& site, std::string_view task, std::string_view pid) {
      const auto& [measure, unit] = kMeasures[kind];
      if (value != 0) host_.add_figure({measure, unit, static_cast<int64_t>(value), &site, task, pid});
    };
    for (const Leader* leader : rows_of(kind)) {
      add(leader->largest[kind], process_site(leader->task), leader->task,
          pid_name(leader->pid, vm_.release, vm_.process_table_size));
    }
    add(largest_others_[kind], Site(named_frame(std::string(kOthers), FrameKind::stub, RuntimeKind::erlang)),
        kOthers, {});
  }

  for (auto& [pid, leader] : leaders_) leader.largest = leader.latest;
  drop_the_small();
  largest_others_ = leaders_.empty() ? Sizes{} : latest_others_;
}

}  // namespace hotline::beam
