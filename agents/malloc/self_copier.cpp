#include "malloc/self_copier.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <cerrno>
#include <utility>

#include "capture/follow_all.h"
#include "malloc/system_x86_64.h"

namespace hotline::malloc_agent {

using malloc_link::Channel;

// Mapped when first needed, and mostly never touched.
struct CopyRoom {
  static constexpr size_t kPages = 64;

  std::atomic<bool> is_taken;
  const Channel* channel;  // Whose recipe this is.
  uint32_t recipe_version;
  recipe_program recipe;

  uint64_t work;  // In tenths of a microsecond, roughly.
  uint64_t tid;
  uint64_t stack_start;  // What surely is the thread's own stack, and so stays mapped.
  uint64_t stack_size;
  struct Page {
    uint64_t address;
    uint64_t copy;  // Where its bytes are; 0 if it cannot be read.
  };
  std::array<Page, kPages> pages;
  follow_state state;
  std::array<std::array<uint8_t, kPageSize>, kPages> copies;
};

namespace {

constinit std::array<std::atomic<CopyRoom*>, 64> rooms{};
// glibc's, since 2.32.
constinit const char* is_single_threaded = nullptr;

CopyRoom* take_room() {
  for (std::atomic<CopyRoom*>& place : rooms) {
    if (CopyRoom* room = place) {
      if (!room->is_taken.exchange(true)) return room;
      continue;
    }
    const long address = system_call(SYS_mmap, 0, sizeof(CopyRoom), PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0) return nullptr;
    auto* room = reinterpret_cast<CopyRoom*>(address);
    room->is_taken = true;
    if (CopyRoom* empty = nullptr; place.compare_exchange_strong(empty, room)) return room;
    system_call(SYS_munmap, room, sizeof *room);
  }
  return nullptr;
}

// Without a system call: the id of a thread's clock is made of the thread's (linux/posix-timers.h).
uint32_t thread_id() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);
}

// The kernel reads the set before it refuses the request (kernel/signal.c). Sandboxes allow this call.
bool is_readable(uint64_t page) {
  constexpr int kNoSuchRequest = -1;
  return page != 0 && system_call(SYS_rt_sigprocmask, kNoSuchRequest, page, 0, sizeof(uint64_t)) == -EINVAL;
}

// glibc and musl put a thread's descriptor above its stack, and a guard page below. 0 for a stack that is
// neither that nor the main one, such as a fiber's.
uint64_t own_stack_size(uint64_t sp, uint64_t thread_pointer, uint64_t main_stack_top) {
  constexpr uint64_t kLargestStack = 8 << 20;
  const uint64_t size = std::min(thread_pointer - sp, main_stack_top + 8 - sp);
  if (size > kLargestStack) return 0;
  for (uint64_t page = (sp | (kPageSize - 1)) + 1; page < sp + size; page += kPageSize) {
    if (!is_readable(page)) return 0;
  }
  return size;
}

// Another thread could unmap a page just after we found it readable, so then the kernel must copy it.
uint64_t find_page(CopyRoom& room, uint64_t address) {
  const size_t place = address * 0x9e3779b97f4a7c15 >> 58;
  CopyRoom::Page& page = room.pages[place];
  if (page.address == address) return page.copy;
  page = {address, 0};
  if (is_single_threaded != nullptr && *is_single_threaded != 0) {
    room.work += 3;
    if (is_readable(address)) page.copy = address;
  } else {
    room.work += 12;
    const iovec to{room.copies[place].data(), kPageSize};
    const iovec from{reinterpret_cast<void*>(address), kPageSize};
    if (system_call(SYS_process_vm_readv, room.tid, &to, 1, &from, 1, 0) == kPageSize)
      page.copy = reinterpret_cast<uint64_t>(to.iov_base);
  }
  return page.copy;
}

bool read_memory(CopyRoom& room, uint8_t* to, size_t size, uint64_t from) {
  if (from - room.stack_start < room.stack_size && size <= room.stack_start + room.stack_size - from)
    return copy_bytes(to, from, size), true;
  while (size != 0) {
    const size_t offset = from % kPageSize;
    const size_t part = std::min(size, kPageSize - offset);
    const uint64_t page = find_page(room, from - offset);
    if (page == 0) return false;
    copy_bytes(to, page + offset, part);
    to += part, from += part, size -= part;
  }
  return true;
}

// Null if there is none. The recorder may be writing it, and then its previous one will do.
const recipe_program* current_recipe(CopyRoom& room, const Channel& channel) {
  if (std::exchange(room.channel, &channel) != &channel) room.recipe_version = 0;
  if (const uint32_t version = channel.recipe.version; version % 2 == 0 && version != room.recipe_version)
    room.recipe_version = channel.recipe.read(room.recipe);
  return room.recipe_version != 0 ? &room.recipe : nullptr;
}

}  // namespace

void start_self_copier() {
  is_single_threaded = static_cast<const char*>(dlsym(RTLD_DEFAULT, "__libc_single_threaded"));
}

SelfCopier::SelfCopier() : room_(take_room()) {}

SelfCopier::~SelfCopier() {
  if (room_ != nullptr) room_->is_taken = false;
}

uint64_t SelfCopier::cost() const {
  constexpr uint64_t kBytesOfOneWork = 512;
  constexpr uint64_t kLeastWork = 25;
  return room_ == nullptr ? 1 : 1 + (room_->work + room_->state.used / kBytesOfOneWork) / kLeastWork;
}

std::span<const uint8_t> SelfCopier::copy(const Channel& channel) {
  if (room_ == nullptr) return {};
  CopyRoom& room = *room_;
  follow_state& state = room.state;
  state.header = {.tid = thread_id()};
  take_registers(state.header);
  room.tid = state.header.tid;
  room.stack_start = state.header.registers[WIRE_SP];
  room.stack_size = own_stack_size(room.stack_start, state.header.thread_pointer, channel.main_stack_top);
  room.work = room.stack_size / kPageSize;
  room.pages = {};
  const recipe_program* recipe = current_recipe(room, channel);
  malloc_link::ThreadValues thread{};
  if (recipe == nullptr || channel.threads[room.tid % Channel::kThreads].read(thread) == 0 ||
      thread.tid != room.tid)
    thread = {};
  std::ranges::copy(thread.values, state.thread_values);
  follow_all(state, &room, recipe, channel.main_stack_top, state.header.thread_pointer, FOLLOW_LONGEST_READ,
             Channel::kMostStack);
  return {reinterpret_cast<const uint8_t*>(&state.header), sizeof state.header + state.used};
}

}  // namespace hotline::malloc_agent

static long follow_read(void* context, void* to, __u32 size, __u64 from) {
  using namespace hotline::malloc_agent;
  return read_memory(*static_cast<CopyRoom*>(context), static_cast<uint8_t*>(to), size, from) ? 0 : -1;
}

static int follow_same_mapping(void* context, __u64 low, __u64 high) {
  const auto& room = *static_cast<hotline::malloc_agent::CopyRoom*>(context);
  return low == room.stack_start && high - low == room.stack_size;
}
