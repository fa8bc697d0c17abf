#include <fmt/core.h>
#include <linux/futex.h>

#include <algorithm>
#include <cstddef>

#include "binary/symbol_table.h"
#include "capture/wait_kinds_x86_64.h"
#include "pipeline/c_library_locks.h"
#include "pipeline/variable_names.h"

namespace hotline {
namespace {

enum class LockKind : uint8_t { none, glibc_mutex, musl_mutex, inheriting_mutex, glibc_rwlock, glibc_own };

// glibc's sysdeps/nptl/bits/struct_mutex.h
struct GlibcMutex {
  uint32_t word;
  uint32_t count;
  uint32_t owner;
  uint32_t users;
  uint32_t kind;
};
constexpr uint32_t kGlibcKindBits = 0x3f3;  // nptl/pthreadP.h: type, robust, protocol, shared and elision.
constexpr uint32_t kContended = 2;          // The word of a plain lock that has waiters.

// sysdeps/x86/nptl/bits/struct_rwlock.h. Its futexes are the third and the fourth word.
struct GlibcRwlock {
  uint32_t readers;
  uint32_t unused[5];
  uint32_t writer;
};
constexpr uint32_t kRwlockFutexes = 8;
constexpr uint32_t kReaderShift = 3;

// sysdeps/nptl/stdio-lock.h, and `tid` of nptl/descr.h.
struct GlibcStreamLock {
  uint32_t word;
  uint32_t count;
  Address owner;
};
constexpr uint32_t kIdInDescriptor = 0x2d0;

// musl's src/internal/pthread_impl.h. A plain mutex's word is EBUSY, and any other's the owner.
struct MuslMutex {
  uint32_t type;
  uint32_t word;
};
constexpr uint32_t kMuslTypeBits = 15;

// The functions of one binary that say what a futex is.
class LockingCode {
 public:
  enum class Locks : uint8_t { nothing, mutex, rwlock, own, anything };

  explicit LockingCode(const ElfFile& elf)
      : is_glibc(elf.find_export("gnu_get_libc_version") || elf.find_export("__pthread_get_minstack")) {
    if (!is_glibc && !elf.find_symbol("pthread_mutex_timedlock") && !elf.find_symbol("pthread_mutex_lock"))
      return;
    for (const SymbolTable::Symbol& symbol : SymbolTable::read_fullest(elf)) {
      if (const Locks locks = named(symbol.name); locks != Locks::nothing && symbol.has_size)
        functions_.push_back({symbol.start, symbol.end, locks});
    }
  }

  Locks at(ElfAddress address) const {
    const auto found = std::ranges::find_if(functions_, [&](const Function& each) {
      return raw(address) >= each.start && raw(address) < each.end;
    });
    return found == functions_.end() ? Locks::nothing : found->locks;
  }

  const bool is_glibc;  // Its libc.so, or before 2.34 its libpthread.so.

 private:
  struct Function {
    uint64_t start;
    uint64_t end;
    Locks locks;
  };

  static Locks named(std::string_view name) {
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    if (name.starts_with("pthread_mutex_")) return Locks::mutex;
    if (name.starts_with("pthread_rwlock_")) return Locks::rwlock;
    if (name.starts_with("lll_lock_wait_private")) return Locks::own;
    return name == "syscall" ? Locks::anything : Locks::nothing;
  }

  std::vector<Function> functions_;
};
using Locks = LockingCode::Locks;

struct Caller {
  Locks locks = Locks::nothing;
  bool is_glibc = false;
};

// From the innermost frames, as far as they are in one binary.
Caller caller_of_futex(const std::vector<WalkedFrame>& frames) {
  constexpr size_t kDeepest = 6;
  const Mapping* mapping = frames.empty() ? nullptr : frames[0].mapping;
  if (mapping == nullptr || !mapping->image || !mapping->image->is_readable()) return {};
  Image& image = *mapping->image;
  const auto code = image.facts<LockingCode>([&] { return std::make_shared<LockingCode>(*image.elf); });
  Caller caller{.is_glibc = code->is_glibc};
  for (size_t i = 0; i < std::min(frames.size(), kDeepest) && frames[i].mapping == mapping; ++i) {
    caller.locks = code->at(mapping->to_elf(frames[i].pc - 1));
    if (caller.locks != Locks::nothing) break;
  }
  return caller;
}

LockHolder held_by(uint32_t own_id) {
  // A thread takes the word before it writes its id, and clears its id before it frees the word.
  return {.tid = own_id, .is_own_id = own_id != 0};
}

}  // namespace

uint32_t CLibraryLocks::thread_known_as(uint32_t own_id) {
  const Target& target = host_.target();
  if (!own_ids_) own_ids_.emplace(target.pid, *target.machine);
  if (own_ids_->differ() && !target.thread_names.contains(own_ids_->thread_with(own_id))) {
    std::vector<uint32_t> living;
    living.reserve(target.thread_names.size());
    for (const auto& [tid, name] : target.thread_names) living.push_back(tid);
    own_ids_->learn(living);
  }
  const uint32_t tid = own_ids_->thread_with(own_id);
  return target.thread_names.contains(tid) ? tid : 0;
}

// glibc keeps no symbol for the code that locks a mutex with a deadline, a robust one, or one after a
// condition. Nothing else that it sleeps on has a living thread's id, users and a kind in these places.
bool CLibraryLocks::is_held_glibc_mutex(Address address) {
  constexpr size_t kMostRemembered = 4096;
  const auto mutex = host_.target().memory.read<GlibcMutex>(address);
  if (!mutex || (mutex->kind & ~kGlibcKindBits) != 0) return false;
  if (mutex->owner == 0) return proven_mutexes_.contains(address);
  if (mutex->users == 0 || thread_known_as(mutex->owner) == 0) return false;
  if (proven_mutexes_.size() == kMostRemembered) proven_mutexes_.clear();
  proven_mutexes_.insert(address);
  return true;
}

std::optional<AwaitedLock> CLibraryLocks::find_lock(Walk& walk) {
  const SystemCall call = SystemCall::from(walk.snapshot().registers);
  const Address futex = call.arguments[0];
  const uint32_t operation = call.arguments[1] & FUTEX_CMD_MASK;
  const auto expected = static_cast<uint32_t>(call.arguments[2]);
  const bool inherits = call.is_futex() && (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2);
  // Most idle threads sleep on a condition or a semaphore, and cost no more than this.
  if (!inherits && expected < kContended) return std::nullopt;

  const Caller caller = caller_of_futex(walk.frames());
  const bool is_aligned = futex % sizeof(Address) == 0;
  const bool names_owner = (expected & FUTEX_WAITERS) != 0;
  const auto found = [&](LockKind kind, Address address, std::string_view what) {
    std::string name = variable_at(host_.target().mappings, address);
    if (name.empty()) name = fmt::format("{} {:#x}", what, address);
    return AwaitedLock{std::move(name), address, static_cast<uint8_t>(kind)};
  };
  // The kernel itself reads the owner from such a futex.
  if (inherits) return found(LockKind::inheriting_mutex, futex, "mutex");
  if (caller.locks == Locks::own) return found(LockKind::glibc_own, futex, "glibc lock");
  if (caller.locks == Locks::rwlock && !names_owner)
    return found(LockKind::glibc_rwlock, futex - futex % sizeof(Address) - kRwlockFutexes, "rwlock");
  if (caller.locks == Locks::mutex && names_owner && !is_aligned)
    return found(LockKind::musl_mutex, futex - offsetof(MuslMutex, word), "mutex");
  if (!is_aligned || (expected != kContended && !names_owner)) return std::nullopt;
  if (caller.locks == Locks::mutex ||
      (caller.locks == Locks::nothing && caller.is_glibc && is_held_glibc_mutex(futex))) {
    return found(LockKind::glibc_mutex, futex, "mutex");
  }
  return std::nullopt;
}

std::optional<LockHolder> CLibraryLocks::holder_of(const AwaitedLock& lock) {
  const Memory& memory = host_.target().memory;
  switch (static_cast<LockKind>(lock.kind)) {
    case LockKind::glibc_mutex:
      if (const auto mutex = memory.read<GlibcMutex>(lock.address)) return held_by(mutex->owner);
      break;
    case LockKind::inheriting_mutex:
      if (const auto word = memory.read<uint32_t>(lock.address)) return held_by(*word & FUTEX_TID_MASK);
      break;
    case LockKind::musl_mutex:
      if (const auto mutex = memory.read<MuslMutex>(lock.address)) {
        return (mutex->type & kMuslTypeBits) == 0 && mutex->word != 0
                   ? LockHolder::unknown("musl does not record who holds a plain mutex")
                   : held_by(mutex->word & FUTEX_TID_MASK);
      }
      break;
    case LockKind::glibc_rwlock:
      if (const auto rwlock = memory.read<GlibcRwlock>(lock.address)) {
        const bool is_read = (rwlock->readers & 1) == 0 && rwlock->readers >> kReaderShift != 0;
        return is_read ? LockHolder::unknown(kHeldByReaders) : held_by(rwlock->writer);
      }
      break;
    case LockKind::glibc_own:
      if (const auto own = memory.read<GlibcStreamLock>(lock.address)) {
        if (own->word == 0) return LockHolder::nobody();
        // A stream's lock has its owner's descriptor, which points to itself. That of malloc has nothing.
        if (own->owner == 0 || memory.read<Address>(own->owner) != own->owner)
          return LockHolder::unknown("glibc does not record who holds this lock");
        return held_by(memory.read<uint32_t>(own->owner + kIdInDescriptor).value_or(0));
      }
      break;
    case LockKind::none:
      break;
  }
  return std::nullopt;
}

}  // namespace hotline
