#include "runtimes/hotspot/threads/threads.h"

#include "base/text.h"

namespace hotline::hotspot {

std::optional<FrameAnchor> read_anchor(const Memory& memory, Address anchor, const ThreadLayout& layout) {
  const auto get = [&](Field field) { return memory.read<Address>(anchor + field.offset).value_or(0); };
  const Address sp = get(layout.anchor_sp);
  if (sp == 0) return std::nullopt;
  return FrameAnchor{.sp = sp, .pc = get(layout.anchor_pc), .fp = get(layout.anchor_fp)};
}

std::vector<Address> read_java_threads(const Vm& vm) {
  constexpr size_t kMostThreads = 1 << 16;
  const ThreadLayout& layout = vm.layout.thread;
  if (layout.list) {
    const Address list = vm.variable(layout.list);
    const size_t count = std::min<size_t>(vm.memory.get(list, layout.list_length), kMostThreads);
    return vm.memory.values<Address>(vm.memory.get(list, layout.list_items), count);
  }
  std::vector<Address> threads;
  for (Address each = vm.variable(layout.first); each != 0 && threads.size() < kMostThreads;
       each = vm.memory.get(each, layout.next))
    threads.push_back(each);
  return threads;
}

Threads::Threads(Vm& vm, JavaObjects& objects, RuntimeHost& host)
    : vm_(vm), objects_(objects), host_(host), own_ids_(host.target().pid, *host.target().machine) {}

Threads::Thread& Threads::thread_of(uint32_t tid) {
  const auto [entry, is_new] = threads_.try_emplace(tid);
  if (is_new) entry->second.own_id = own_ids_.own_id_of(tid);
  return entry->second;
}

uint32_t Threads::id_of(Address java_thread) const {
  const ThreadLayout& layout = vm_.layout.thread;
  const Address os_thread = vm_.memory.read<Address>(java_thread + layout.os_thread.offset).value_or(0);
  return vm_.memory.read<uint32_t>(os_thread + layout.id.offset).value_or(0);
}

void Threads::list_java_threads() {
  listed_.clear();
  for (const Address each : read_java_threads(vm_)) listed_[id_of(each)] = each;
}

void Threads::list_if_due() {
  constexpr Nanoseconds kRestPerThread = 100 * kMicrosecond;  // Some 50 times what listing one costs.
  if (host_.now() < next_listing_) return;
  next_listing_ = host_.now() + listed_.size() * kRestPerThread;
  list_java_threads();
}

Address Threads::find_java_thread(const std::function<bool(Address)>& test) {
  list_if_due();
  for (const auto& [own_id, each] : listed_) {
    if (each != 0 && test(each)) return each;
  }
  return 0;
}

bool Threads::is_alive(Address java_thread) const {
  const auto listed = listed_.find(id_of(java_thread));
  return listed != listed_.end() && listed->first != 0 && listed->second == java_thread;
}

// 0 for the VM's own threads, such as the collector's.
Address Threads::java_thread_of(Thread& thread) {
  const auto is_its = [&](Address each) { return each != 0 && id_of(each) == thread.own_id; };
  if (thread.own_id == 0) return 0;
  if (is_its(thread.java_thread)) return thread.java_thread;
  if (!is_its(listed_[thread.own_id])) list_if_due();
  return thread.java_thread = is_its(listed_[thread.own_id]) ? listed_[thread.own_id] : 0;
}

Address Threads::object_of(Address java_thread) {
  const ThreadLayout& layout = vm_.layout.thread;
  const Address object = objects_.referent(java_thread, layout.object, layout.object_is_handle);
  require(objects_.value<Address>(object, {"java/lang/Thread", "eetop"}) == java_thread);
  return object;
}

// A collection may move a name while it is read, so a new one must read the same twice.
std::string Threads::read_name(uint32_t tid, Thread& thread, Address java_thread) {
  const auto read = [&] {
    return objects_.text_of(objects_.reference(object_of(java_thread), {"java/lang/Thread", "name"}));
  };
  std::string name = read();
  if (name != thread.name) {
    vm_.memory.forget();
    require(read() == name);
    thread.is_carrier = objects_.class_name_of(object_of(java_thread)) == "jdk/internal/misc/CarrierThread";
    has_carriers_ |= thread.is_carrier;
    if (thread.is_carrier) host_.set_thread_values(tid, {java_thread});
  }
  return name;
}

// JDK 8 tells the kernel no names, and publishes no list of its collector's threads. But their outermost
// frames hold the address of their own structure, which proves itself by the thread's id.
std::string Threads::find_own_name(const Thread& thread, const Snapshot& snapshot) const {
  constexpr int kMostCandidates = 256;
  require(vm_.layout.release == 8 && thread.own_id != 0 && !snapshot.memory.empty());
  if (!thread.name.empty()) return thread.name;
  const MemoryPiece& stack = snapshot.memory.back();
  const SnapshotMemory memory({&stack, 1});
  int candidates = 0;
  for (Address at = (stack.start + stack.bytes.size()) & -sizeof(Address); at > stack.start;) {
    const Address word = memory.word(at -= sizeof(Address)).value_or(0);
    if (word <= UINT16_MAX || word % sizeof(Address) != 0 || word - stack.start < stack.bytes.size())
      continue;
    if (id_of(word) == thread.own_id) {
      // One that has no name keeps something else there, or nothing.
      std::string name = vm_.memory.text(vm_.memory.get(word, vm_.layout.thread.own_name));
      require(!name.empty() && printable(name) == name);
      return name;
    }
    require(++candidates < kMostCandidates);
  }
  throw BadStructure();
}

bool Threads::on_sample(const Snapshot& snapshot) {
  Thread& thread = thread_of(snapshot.tid);
  const bool is_new = thread.interval == 0;
  if (snapshot.time >= thread.next_look) look_at(thread, snapshot);
  if (snapshot.waiting && thread.is_carrier && !std::exchange(has_noted_parking_, true)) {
    host_.note(
        "a JVM runs virtual threads, and those that are parked are not shown: waiting time is that of "
        "its platform threads");
  }
  return is_new;
}

void Threads::look_at(Thread& thread, const Snapshot& snapshot) {
  // Threads are mostly named, and renamed, when they are young.
  thread.interval = std::clamp(2 * thread.interval, 2 * kMillisecond, 2 * kSecond);
  thread.next_look = snapshot.time + thread.interval;
  try {
    const Address java_thread = java_thread_of(thread);
    std::string name =
        java_thread != 0 ? read_name(snapshot.tid, thread, java_thread) : find_own_name(thread, snapshot);
    // The main thread ends its life as a new Java thread of this name.
    if (name != "DestroyJavaVM" || thread.name.empty()) thread.name = std::move(name);
    // Each time, since the kernel's name replaces ours whenever the JVM sets that.
    host_.name_thread(snapshot.tid, thread.name);
  } catch (const BadStructure&) {
    // It keeps the kernel's name until the next look.
  }
}

Address Threads::carrier(uint32_t tid) {
  if (!has_carriers_) return 0;
  const Thread& thread = thread_of(tid);
  return thread.is_carrier ? thread.java_thread : 0;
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
