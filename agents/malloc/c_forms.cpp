// C's allocation functions. Each goes on to the one that the program would have called, be that the C
// library's, jemalloc's or a sanitizer's.

#include <cerrno>
#include <cstddef>

#include "malloc/sampler.h"

namespace hotline::malloc_agent {
namespace {

void* first_malloc(size_t size);
void* first_calloc(size_t count, size_t size);
void* first_realloc(void* block, size_t size);
void first_free(void* block);

// Other libraries allocate before our constructor has run.
constinit auto* next_malloc = first_malloc;
constinit auto* next_calloc = first_calloc;
constinit auto* next_realloc = first_realloc;
constinit auto* next_free = first_free;

// False while it is at work: before glibc 2.34 dlsym allocates, and does without if that fails.
bool find_basic_forms() {
  static constinit thread_local bool is_looking = false;
  if (std::exchange(is_looking, true)) return false;
  next_free = find<void(void*)>("free", RTLD_NEXT);
  next_malloc = find<void*(size_t)>("malloc", RTLD_NEXT);
  next_realloc = find<void*(void*, size_t)>("realloc", RTLD_NEXT);
  next_calloc = find<void*(size_t, size_t)>("calloc", RTLD_NEXT);
  return true;
}

void* first_malloc(size_t size) { return find_basic_forms() ? next_malloc(size) : nullptr; }
void* first_calloc(size_t count, size_t size) {
  return find_basic_forms() ? next_calloc(count, size) : nullptr;
}
void* first_realloc(void* block, size_t size) {
  return find_basic_forms() ? next_realloc(block, size) : nullptr;
}
void first_free(void* block) {
  if (find_basic_forms()) next_free(block);
}

template <typename Function>
struct RareForm {
  Function* get() { return next != nullptr ? next : next = find<Function>(name, RTLD_NEXT); }

  const char* name;
  Function* next = nullptr;
};
constinit RareForm<void*(size_t, size_t)> next_aligned_alloc{"aligned_alloc"};
constinit RareForm<void*(size_t, size_t)> next_memalign{"memalign"};
constinit RareForm<int(void**, size_t, size_t)> next_posix_memalign{"posix_memalign"};
constinit RareForm<void*(size_t)> next_valloc{"valloc"};
constinit RareForm<void*(size_t)> next_pvalloc{"pvalloc"};
constinit RareForm<int(void*)> next_dlclose{"dlclose"};
constinit RareForm<void(int)> next_exit{"_exit"};

}  // namespace

// Now, because a later look-up would clear the program's dlerror().
void start_c_forms() {
  find_basic_forms();
  next_aligned_alloc.get();
  next_memalign.get();
  next_posix_memalign.get();
  next_valloc.get();
  next_pvalloc.get();
  next_dlclose.get();
  next_exit.get();
}

}  // namespace hotline::malloc_agent

using namespace hotline::malloc_agent;

#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t size) noexcept {
  return counted(size, [=] { return next_malloc(size); });
}

void* calloc(size_t count, size_t size) noexcept {
  return counted_once(array_size(count, size), [=] { return next_calloc(count, size); });
}

void* realloc(void* block, size_t size) noexcept {
  return freed(block, [=] { return counted_once(size, [=] { return next_realloc(block, size); }); });
}

void free(void* block) noexcept {
  freed(block, [=] { next_free(block); });
}

void free_sized(void* block, size_t /*size*/) noexcept { free(block); }
void free_aligned_sized(void* block, size_t /*alignment*/, size_t /*size*/) noexcept { free(block); }

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return counted_once(size, [=] { return next_aligned_alloc.get()(alignment, size); });
}

void* memalign(size_t alignment, size_t size) noexcept {
  return counted_once(size, [=] { return next_memalign.get()(alignment, size); });
}

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  int error = 0;
  counted_once(size, [=, &error] {
    error = next_posix_memalign.get()(block, alignment, size);
    return error == 0 ? *block : nullptr;
  });
  return error;
}

void* valloc(size_t size) noexcept {
  return counted_once(size, [=] { return next_valloc.get()(size); });
}

void* pvalloc(size_t size) noexcept {
  return counted_once(size,
                      [=] { return next_pvalloc.get() != nullptr ? next_pvalloc.get()(size) : nullptr; });
}

int dlclose(void* library) noexcept {
  let_recorder_catch_up(Record::Kind::pause);
  return next_dlclose.get()(library);
}

// Forked workers end so, without destructors.
void _exit(int status) {
  let_recorder_catch_up(Record::Kind::exit);
  next_exit.get()(status);
  __builtin_unreachable();
}

}  // extern "C"
#pragma GCC visibility pop
