#include "runtimes/hotspot/threads/threads.h"

namespace hotline::hotspot {

std::optional<FrameAnchor> read_anchor(const Memory& memory, Address anchor, const ThreadLayout& layout) {
  const auto get = [&](Field field) { return memory.read<Address>(anchor + field.offset).value_or(0); };
  const Address sp = get(layout.anchor_sp);
  if (sp == 0) return std::nullopt;
  return FrameAnchor{.sp = sp, .pc = get(layout.anchor_pc), .fp = get(layout.anchor_fp)};
}

Threads::Threads(Vm& vm, const Settings& settings, RuntimeHost& host)
    : vm_(vm), settings_(settings), host_(host) {
  const auto status = host.read_status(host.target().pid);
  has_own_ids_ = status && status->numbers("NSpid").size() > 1;
}

Threads::Thread& Threads::thread_of(uint32_t tid) {
  const auto [entry, is_new] = threads_.try_emplace(tid);
  if (is_new) {
    const auto status = has_own_ids_ ? host_.read_status(tid) : std::nullopt;
    entry->second.own_id = status ? status->own_id() : has_own_ids_ ? 0 : tid;
  }
  return entry->second;
}

uint32_t Threads::id_of(Address java_thread) const {
  const ThreadLayout& layout = vm_.layout.thread;
  const Address os_thread = vm_.memory.read<Address>(java_thread + layout.os_thread.offset).value_or(0);
  return vm_.memory.read<uint32_t>(os_thread + layout.id.offset).value_or(0);
}

void Threads::list_java_threads() {
  constexpr size_t kMostThreads = 1 << 16;
  const ThreadLayout& layout = vm_.layout.thread;
  listed_.clear();
  if (layout.list) {
    const Address list = vm_.variable(layout.list);
    const size_t count = std::min<size_t>(vm_.memory.get(list, layout.list_length), kMostThreads);
    for (const Address each : vm_.memory.values<Address>(vm_.memory.get(list, layout.list_items), count)) {
      listed_[id_of(each)] = each;
    }
    return;
  }
  Address each = vm_.variable(layout.first);
  for (size_t count = 0; each != 0 && count < kMostThreads;
       ++count, each = vm_.memory.get(each, layout.next)) {
    listed_[id_of(each)] = each;
  }
}

// 0 for the VM's own threads, such as the collector's.
Address Threads::java_thread_of(Thread& thread) {
  constexpr Nanoseconds kRestPerThread = 100 * kMicrosecond;  // Some 50 times what listing one costs.
  const auto is_its = [&](Address each) { return each != 0 && id_of(each) == thread.own_id; };
  if (thread.own_id == 0) return 0;
  if (is_its(thread.java_thread)) return thread.java_thread;
  if (!is_its(listed_[thread.own_id]) && host_.now() >= next_listing_) {
    next_listing_ = host_.now() + listed_.size() * kRestPerThread;
    list_java_threads();
  }
  return thread.java_thread = is_its(listed_[thread.own_id]) ? listed_[thread.own_id] : 0;
}

// A collection may move a name while it is read, so a new one must read the same twice.
std::string Threads::read_name(Thread& thread) {
  const Address java_thread = java_thread_of(thread);
  require(java_thread != 0);
  if (!objects_) objects_.emplace(vm_, settings_);
  std::string name = objects_->name_of(java_thread);
  if (name != thread.name) {
    vm_.memory.forget();
    require(objects_->name_of(java_thread) == name);
  }
  return name;
}

bool Threads::on_sample(uint32_t tid, Nanoseconds time) {
  Thread& thread = thread_of(tid);
  if (time < thread.next_look) return false;
  const bool is_new = thread.interval == 0;
  // Threads are mostly named, and renamed, when they are young.
  thread.interval = std::clamp(2 * thread.interval, 2 * kMillisecond, 2 * kSecond);
  thread.next_look = time + thread.interval;
  try {
    std::string name = read_name(thread);
    // The main thread ends its life as a new Java thread of this name.
    if (name != "DestroyJavaVM" || thread.name.empty()) thread.name = std::move(name);
    // Each time, since the kernel's name replaces ours whenever the JVM sets that.
    host_.name_thread(tid, thread.name);
  } catch (const BadStructure&) {
    // It keeps the kernel's name until the next look.
  }
  return is_new;
}

void Threads::on_rename(uint32_t tid) {
  constexpr Nanoseconds kLeastRest = 16 * kMillisecond;  // Some servers rename a thread for each request.
  const auto found = threads_.find(tid);
  if (found == threads_.end() || found->second.interval <= kLeastRest) return;
  Thread& thread = found->second;
  thread.next_look -= std::exchange(thread.interval, kLeastRest) - kLeastRest;
}

std::optional<FrameAnchor> Threads::anchor_of(uint32_t tid) {
  const ThreadLayout& layout = vm_.layout.thread;
  try {
    const Address java_thread = java_thread_of(thread_of(tid));
    return java_thread == 0 ? std::nullopt
                            : read_anchor(vm_.live, java_thread + layout.anchor.offset, layout);
  } catch (const BadStructure&) {
    return std::nullopt;
  }
}

void Threads::drop_ended() {
  absl::erase_if(threads_,
                 [&](const auto& each) { return !host_.target().thread_names.contains(each.first); });
}

}  // namespace hotline::hotspot
