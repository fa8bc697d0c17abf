// Python's own allocator, wrapped as tracemalloc wraps it. It stays in use, so the program runs as it would.

#include <unistd.h>

#include <string_view>

#include "malloc/sampler.h"

namespace hotline::malloc_agent {
namespace {

// PyMemAllocatorEx and PyMemAllocatorDomain, of Include/cpython/pymem.h: the same from 3.5 to 3.15.
struct Allocator {
  void* context;
  void* (*malloc)(void*, size_t);
  void* (*calloc)(void*, size_t, size_t);
  void* (*realloc)(void*, void*, size_t);
  void (*free)(void*, void*);
};
enum Domain { kRawDomain, kMemoryDomain, kObjectDomain };

struct Python {
  void (*get_allocator)(Domain, Allocator*);
  void (*set_allocator)(Domain, Allocator*);
  const char* (*name_of_allocator)();  // It gives null while they are wrapped.
  int (*is_initialised)();
  int (*is_finalising)();
};
constinit Python python{};
constinit std::atomic<bool> is_settled = true;

template <Domain kDomain>
struct Hooks {
  static void* malloc(void* context, size_t size) {
    // Objects/obmalloc.c passes on to malloc what is empty or over 512 bytes, a debug header included.
    constexpr size_t kSurelyItsOwn = 480;
    const auto allocate = [=] { return inner.malloc(context, size); };
    return size - 1 < kSurelyItsOwn ? counted(size, allocate) : counted_once(size, allocate);
  }
  static void* calloc(void* context, size_t count, size_t size) {
    return counted_once(array_size(count, size), [=] { return inner.calloc(context, count, size); });
  }
  static void* realloc(void* context, void* block, size_t size) {
    return freed(block,
                 [=] { return counted_once(size, [=] { return inner.realloc(context, block, size); }); });
  }
  static void free(void* context, void* block) {
    freed(block, [=] { inner.free(context, block); });
  }

  // The context stays, so another thread may call at any moment of the change.
  static void install() {
    Allocator raw;
    python.get_allocator(kRawDomain, &raw);
    python.get_allocator(kDomain, &inner);
    Allocator ours{inner.context, malloc, calloc, realloc, free};
    if (inner.malloc != raw.malloc || inner.context != raw.context) python.set_allocator(kDomain, &ours);
  }

  static inline constinit Allocator inner{};
};

void install_hooks() {
  Hooks<kMemoryDomain>::install();
  Hooks<kObjectDomain>::install();
}

// A program that embeds Python goes on after it, and what it frees is freed.
bool is_python_command() {
  std::array<char, 4096> buffer;
  const ssize_t size = readlink("/proc/self/exe", buffer.data(), buffer.size());
  std::string_view name(buffer.data(), size > 0 ? size : 0);
  name.remove_prefix(name.rfind('/') + 1);
  return name.starts_with("python");
}

}  // namespace

void start_python() {
  python.get_allocator = find<void(Domain, Allocator*)>("PyMem_GetAllocator");
  if (python.get_allocator == nullptr) return;
  python.set_allocator = find<void(Domain, Allocator*)>("PyMem_SetAllocator");
  python.name_of_allocator = find<const char*()>("_PyMem_GetCurrentAllocatorName");
  python.is_initialised = find<int()>("Py_IsInitialized");
  if (is_python_command()) {
    python.is_finalising = find<int()>("Py_IsFinalizing");
    if (python.is_finalising == nullptr) python.is_finalising = find<int()>("_Py_IsFinalizing");
  }
  // Python 3.4 has another structure, and not this function.
  if (python.set_allocator == nullptr || find<void()>("PyMem_RawCalloc") == nullptr) return;
  install_hooks();
  is_settled = python.name_of_allocator == nullptr || python.is_initialised == nullptr;
}

// With -X dev or PYTHONMALLOC, Python puts new allocators in place of ours as it starts.
void keep_python_hooked() {
  if (is_settled || python.is_initialised() == 0 || is_settled.exchange(true)) return;
  const char* name = python.name_of_allocator();
  if (name != nullptr && !std::string_view(name).starts_with("malloc")) install_hooks();
}

bool python_is_ending() { return python.is_finalising != nullptr && python.is_finalising() != 0; }

}  // namespace hotline::malloc_agent
