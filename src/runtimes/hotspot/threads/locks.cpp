#include "runtimes/hotspot/threads/locks.h"

#include "java/names.h"

namespace hotline::hotspot {
namespace {

enum AwaitedKind : uint8_t { kMonitor, kParked };

// share/oops/markWord.hpp: the lowest two bits of an object's header.
constexpr Address kHeaderStateMask = 3;
constexpr Address kHasMonitor = 2;
constexpr Address kForwarded = 3;
// share/runtime/objectMonitor.hpp: a thread that took the lock before it had a monitor. Up to JDK 17 a
// monitor that is being freed has the owner -1, and then 2.
constexpr Address kAnonymousOwner = 1;
constexpr int kFirstWithMonitorHandles = 16;
constexpr size_t kLockStackCapacity = 8;  // share/runtime/lockStack.hpp

constexpr JavaField kNativeThread{"java/lang/Thread", "eetop"};
constexpr JavaField kParkBlocker{"java/lang/Thread", "parkBlocker"};
constexpr JavaField kCarrier{"java/lang/VirtualThread", "carrierThread"};
constexpr JavaField kOwnerThread{"java/util/concurrent/locks/AbstractOwnableSynchronizer",
                                 "exclusiveOwnerThread"};

constexpr std::string_view kUnmounted = "it is a virtual thread that is not mounted";
constexpr std::string_view kNotFound = "the JVM's thread for it was not found";

}  // namespace

Locks::Locks(const Vm& vm, const Settings& settings, Threads& threads, const RuntimeHost& host)
    : vm_(vm), settings_(settings), threads_(threads), host_(host), objects_(vm, settings) {
  objects_.read_from(vm.live);
}

int64_t Locks::get(Address structure, Field field) const {
  uint64_t value = 0;
  require(field &&
          vm_.live.read_into(structure + field.offset, {reinterpret_cast<uint8_t*>(&value), field.size}));
  return static_cast<int64_t>(value);
}

LockHolder Locks::held_by(Address java_thread) const {
  const ThreadLayout& layout = vm_.layout.thread;
  if (java_thread == 0) return LockHolder::unknown(kNotFound);
  return {.tid = static_cast<uint32_t>(get(get(java_thread, layout.os_thread), layout.id)),
          .is_own_id = true};
}

// Most sleeps are those of idle pools. A stack that has never had a lock is soon looked at only now and then.
std::optional<AwaitedLock> Locks::find(Walk& walk) {
  constexpr int64_t kOneIn = 16;
  constexpr size_t kMostStacks = 4096;
  size_t hash = 0;
  for (const WalkedFrame& frame : walk.frames()) hash = hash * 1'000'003 + index_of(frame.location);
  if (sleeps_without_lock_.size() == kMostStacks) sleeps_without_lock_.clear();
  int64_t& sleeps = sleeps_without_lock_[hash];
  if (++sleeps > kOneIn && sleeps % kOneIn != 0) return std::nullopt;
  std::optional<AwaitedLock> lock = look_at(walk.snapshot().tid);
  if (lock) sleeps = INT64_MIN;
  return lock;
}

std::optional<AwaitedLock> Locks::look_at(uint32_t tid) {
  try {
    const Address java_thread = threads_.java_thread(tid);
    if (java_thread == 0) return std::nullopt;
    const Address monitor = get(java_thread, vm_.layout.lock.pending_monitor);
    return monitor != 0 ? AwaitedLock{monitor_name(monitor), monitor, kMonitor} : find_parked(java_thread);
  } catch (const BadStructure&) {
    return std::nullopt;
  }
}

std::optional<LockHolder> Locks::holder_of(const AwaitedLock& lock) {
  try {
    return lock.kind == kMonitor ? monitor_holder(lock.address) : parked_holder(lock);
  } catch (const BadStructure&) {
    return std::nullopt;
  }
}

Address Locks::object_of_monitor(Address monitor) const {
  return objects_.referent(monitor, vm_.layout.lock.object, vm_.layout.release >= kFirstWithMonitorHandles);
}

// The header proves that the collector has not put another object there. A compact one has no room to say
// which monitor it has.
std::string Locks::monitor_name(Address monitor) {
  try {
    const Address object = object_of_monitor(monitor);
    const Address header = vm_.live.read<Address>(object).value_or(0);
    require(settings_.has_monitor_table || settings_.compact_headers
                ? (header & kHeaderStateMask) == kHasMonitor
                : header == (monitor | kHasMonitor));
    const std::string name = objects_.class_name_of(object);
    if (name != "java/lang/Class") return java::class_name(name);
    const auto klass = vm_.live.read<Address>(object + vm_.variable(vm_.layout.klass.class_in_mirror));
    return java::class_name(klass.value_or(0) == 0 ? name : objects_.name_of_class(*klass) + ".class");
  } catch (const BadStructure&) {
    return fmt::format("monitor {:#x}", monitor);
  }
}

// Looking at every thread takes long where there are thousands, so there is an allowance for it. Without any
// left this throws, and the lock is read again at the next tick.
template <typename Test>
Address Locks::find_thread(Test holds_it) {
  constexpr size_t kMostRecent = 8;
  constexpr Nanoseconds kRestPerThread = 30 * kMicrosecond;
  constexpr Nanoseconds kAllowance = 50 * kMillisecond;
  const auto passes = [&](Address java_thread) {
    try {
      return holds_it(java_thread) && threads_.is_alive(java_thread);
    } catch (const BadStructure&) {
      return false;
    }
  };
  if (const auto recent = std::ranges::find_if(recent_holders_, passes); recent != recent_holders_.end()) {
    std::rotate(recent_holders_.begin(), recent, recent + 1);
    return recent_holders_.front();
  }
  next_search_ = std::max(next_search_, host_.now());
  require(next_search_ < host_.now() + kAllowance);
  const Address found =
      threads_.find_java_thread([&](Address each) { return next_search_ += kRestPerThread, passes(each); });
  if (found == 0) return 0;
  recent_holders_.insert(recent_holders_.begin(), found);
  recent_holders_.resize(std::min(recent_holders_.size(), kMostRecent));
  return found;
}

// Its top is an offset from the start of the thread.
bool Locks::has_on_lock_stack(Address java_thread, Address object) const {
  const LockLayout& layout = vm_.layout.lock;
  const Address stack = java_thread + layout.lock_stack.offset;
  const Address first = stack + layout.lock_stack_base.offset;
  const size_t count = (java_thread + get(stack, layout.lock_stack_top) - first) / sizeof(Address);
  if (count == 0 || count > kLockStackCapacity) return false;
  const auto held = vm_.live.read<std::array<Address, kLockStackCapacity>>(first);
  return held && std::count(held->begin(), held->begin() + count, object) != 0;
}

// As Threads::owning_thread_from_monitor does it, in share/runtime/threads.cpp. An owner is a JavaThread, or
// from JDK 24 a thread's id. One that came before the monitor is an address in its own stack, or anonymous.
LockHolder Locks::monitor_holder(Address monitor) {
  const LockLayout& layout = vm_.layout.lock;
  Address owner = get(monitor, layout.owner);
  if (owner == 0 || owner == 2 || owner == UINT64_MAX) return LockHolder::nobody();
  if (owner != kAnonymousOwner && layout.owner_id) {
    const Address found =
        find_thread([&](Address each) { return static_cast<Address>(get(each, layout.owner_id)) == owner; });
    return found == 0 && threads_.has_carriers() ? LockHolder::unknown(kUnmounted) : held_by(found);
  }
  if (owner == kAnonymousOwner) {
    owner = layout.stack_locker ? get(monitor, layout.stack_locker) : 0;
    if (owner == 0) {
      const Address object = object_of_monitor(monitor);
      return held_by(find_thread([&](Address each) { return has_on_lock_stack(each, object); }));
    }
  }
  if (!layout.owner_id && threads_.is_alive(owner)) return held_by(owner);
  return held_by(find_thread([&](Address each) {
    return each == owner ||
           get(each, layout.stack_base) - owner < static_cast<Address>(get(each, layout.stack_size));
  }));
}

// A thread has just used this handle to park itself, so ZGC has brought it up to date.
Address Locks::place_of_blocker(Address java_thread) {
  const ThreadLayout& layout = vm_.layout.thread;
  const Address thread = objects_.referent(java_thread, layout.mounted ? layout.mounted : layout.object,
                                           layout.object_is_handle);
  return objects_.find(thread, kParkBlocker).value_or(0);
}

// Threads also park on conditions, latches, semaphores and futures, which nobody holds.
const Locks::Blocker& Locks::describe(Address blocker) {
  using enum Blocker::Kind;
  constexpr std::pair<std::string_view, Blocker::Kind> kKnown[] = {
      {"java.util.concurrent.locks.ReentrantLock", lock},
      {"java.util.concurrent.locks.ReentrantReadWriteLock", read_write_lock},
      {"java.util.concurrent.locks.StampedLock", ownerless_lock}};
  const Address klass = objects_.class_of(blocker);
  if (const auto known = blockers_.find(klass); known != blockers_.end()) return known->second;
  const std::string name = java::class_name(objects_.name_of_class(klass));
  for (const auto& [outer, kind] : kKnown) {
    if (name.substr(0, name.find('$')) == outer) return blockers_[klass] = {kind, std::string(outer)};
  }
  try {
    return blockers_[klass] = {objects_.find(blocker, kOwnerThread) ? maybe_lock : no_lock, name};
  } catch (const BadStructure&) {
    return blockers_[klass] = {};
  }
}

// Anybody's synchronizer is a lock while it has an owner.
std::optional<AwaitedLock> Locks::find_parked(Address java_thread) {
  const Address place = place_of_blocker(java_thread);
  const Address blocker = objects_.reference_at(place);
  if (blocker == 0) return std::nullopt;
  const Blocker& what = describe(blocker);
  if (what.kind == Blocker::Kind::no_lock ||
      (what.kind == Blocker::Kind::maybe_lock && objects_.reference(blocker, kOwnerThread) == 0)) {
    return std::nullopt;
  }
  return AwaitedLock{what.name, blocker, kParked, java_thread};
}

// ZGC mends a reference only when the program loads it, and until then the old copy of the object lies there.
bool Locks::may_have_moved(Address place) const {
  if (!settings_.uses_zgc) return false;
  const LockLayout::Colours& colours = vm_.layout.lock.colours[settings_.has_generational_zgc ? 0 : 1];
  require(colours.globals && colours.stale);
  const auto stale = vm_.live.read<Address>(get(vm_.variable(colours.globals), colours.stale));
  return (vm_.live.read<Address>(place).value_or(0) & stale.value_or(UINT64_MAX)) != 0;
}

// An old copy is as good as the lock until that is released. That wakes the first in its queue, who then
// loads the reference.
bool Locks::first_in_queue_still_sleeps(Address lock) {
  constexpr std::pair<std::string_view, std::string_view> kQueues[] = {
      {"java/util/concurrent/locks/AbstractQueuedSynchronizer",
       "java/util/concurrent/locks/AbstractQueuedSynchronizer$Node"},
      {"java/util/concurrent/locks/AbstractQueuedLongSynchronizer",
       "java/util/concurrent/locks/AbstractQueuedLongSynchronizer$Node"}};
  for (const auto& [queue, node] : kQueues) {
    try {
      const Address first = objects_.reference(objects_.reference(lock, {queue, "head"}), {node, "next"});
      const bool is_before_jdk_14 = objects_.find(first, {node, "thread"}).has_value();
      const Address thread = objects_.reference(first, {node, is_before_jdk_14 ? "thread" : "waiter"});
      const Address place = place_of_blocker(objects_.value<Address>(thread, kNativeThread));
      return objects_.reference_at(place) == lock && may_have_moved(place);
    } catch (const BadStructure&) {
      // It is of the other class, or its memory has been used again.
    }
  }
  return false;
}

// The lock is reached through its waiter each time, because the collector moves it.
std::optional<LockHolder> Locks::parked_holder(const AwaitedLock& lock) {
  const Address place = place_of_blocker(lock.waiter);
  const Address blocker = objects_.reference_at(place);
  if (blocker == 0 || (vm_.live.read<Address>(blocker).value_or(0) & kHeaderStateMask) == kForwarded)
    return std::nullopt;
  if (may_have_moved(place) && !first_in_queue_still_sleeps(blocker))
    return LockHolder::unknown("ZGC may have moved the lock");
  const Blocker& what = describe(blocker);
  if (what.name != lock.name) return std::nullopt;
  if (what.kind == Blocker::Kind::ownerless_lock)
    return LockHolder::unknown("a StampedLock does not record who holds it");

  Address thread = objects_.reference(blocker, kOwnerThread);
  if (thread == 0)
    return what.kind == Blocker::Kind::read_write_lock ? LockHolder::unknown(kHeldByReaders)
                                                       : LockHolder::nobody();
  if (objects_.value<Address>(thread, kNativeThread) == 0) {
    if (objects_.class_name_of(thread) != kCarrier.holder) return LockHolder::unknown(kHolderIsGone);
    thread = objects_.reference(thread, kCarrier);
    if (thread == 0) return LockHolder::unknown(kUnmounted);
  }
  return held_by(objects_.value<Address>(thread, kNativeThread));
}

}  // namespace hotline::hotspot
