#include "capture/live_copier.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "capture/follow_all.h"
#include "capture/wire_codec.h"
#include "process/memory.h"
#include "process/procfs.h"

namespace hotline {
namespace {

// One thread's memory while it holds still. A system call costs as much as copying some kilobytes, and
// a recipe's small reads tend to be neighbours, so they fetch the whole block around them.
class StillThread {
 public:
  StillThread(uint32_t tid, StackBounds& bounds) : tid_(tid), bounds_(bounds), memory_(tid) {}

  bool read(Address from, std::span<uint8_t> out) {
    const Address start = from - from % kBlockSize;
    if (from - start + out.size() > kBlockSize) return memory_.read_into(from, out);
    const auto [entry, is_new] = blocks_.try_emplace(start);
    if (is_new) {
      entry->second = std::make_unique_for_overwrite<uint8_t[]>(kBlockSize);
      if (!memory_.read_into(start, {entry->second.get(), kBlockSize})) entry->second = nullptr;
    }
    if (entry->second) std::copy_n(entry->second.get() + (from - start), out.size(), out.data());
    return entry->second != nullptr;
  }

  bool is_on_thread_stack(Address sp) {
    if (bounds_.thread_stack_start == 0) {
      bounds_.thread_stack_start = bounds_.fs_base;
      for (const MapsEntry& entry : read_maps(tid_)) {
        if (entry.start <= bounds_.fs_base && bounds_.fs_base < entry.end)
          bounds_.thread_stack_start = entry.start;
      }
    }
    return sp >= bounds_.thread_stack_start;
  }

 private:
  static constexpr size_t kBlockSize = kPageSize;

  uint32_t tid_;
  StackBounds& bounds_;
  LiveMemory memory_;
  absl::flat_hash_map<Address, std::unique_ptr<uint8_t[]>> blocks_;
};

}  // namespace

LiveCopier::LiveCopier() : state_(std::make_unique_for_overwrite<follow_state>()) {}
LiveCopier::LiveCopier(LiveCopier&&) noexcept = default;
LiveCopier::~LiveCopier() = default;

Bytes LiveCopier::copy(const Snapshot& snapshot, StackBounds& bounds, const Recipe* recipe,
                       const Recipe::ThreadValues& values) {
  follow_state& state = *state_;
  state.header = to_wire_header(snapshot);
  state.header.kernel_frames = std::min<size_t>(snapshot.kernel_frames.size(), WIRE_MAX_KERNEL_FRAMES);
  std::copy_n(snapshot.kernel_frames.begin(), state.header.kernel_frames,
              reinterpret_cast<Address*>(state.body));
  std::copy(values.begin(), values.end(), state.thread_values);

  StillThread thread(snapshot.tid, bounds);
  follow_all(state, &thread, recipe != nullptr ? &recipe->program() : nullptr, bounds.main_stack_top,
             bounds.fs_base, kDefaultForeignStackBytes);
  return {reinterpret_cast<const uint8_t*>(&state.header), sizeof state.header + state.used};
}

void RecipeBook::set_thread_values(uint32_t tid, const Recipe::ThreadValues& values) {
  if (values == Recipe::ThreadValues{}) {
    values_by_thread.erase(tid);
  } else {
    values_by_thread[tid] = values;
  }
}

Bytes RecipeBook::copy(LiveCopier& copier, const Snapshot& snapshot, StackBounds& bounds,
                       uint32_t forked_from) const {
  const auto recipe = by_process.find(by_process.contains(snapshot.pid) ? snapshot.pid : forked_from);
  const auto values = values_by_thread.find(snapshot.tid);
  return copier.copy(snapshot, bounds, recipe != by_process.end() ? &recipe->second : nullptr,
                     values != values_by_thread.end() ? values->second : Recipe::ThreadValues{});
}

}  // namespace hotline

static long follow_read(void* context, void* to, __u32 size, __u64 from) {
  return static_cast<hotline::StillThread*>(context)->read(from, {static_cast<uint8_t*>(to), size}) ? 0 : -1;
}

static int follow_same_mapping(void* context, __u64 low, __u64 /*high*/) {
  return static_cast<hotline::StillThread*>(context)->is_on_thread_stack(low);
}
