#pragma once

#include <dlfcn.h>

#include <utility>

#include "malloc/link.h"

// A thread's bytes are cut into stretches, each with one point at a random place. The block that holds a
// point is sampled, and weighs as much as the stretch. So every byte has its fair chance, no loop can keep in
// step, and unlike with independent draws the total is right to within a stretch.

namespace hotline::malloc_agent {

struct Countdown {
  uint64_t before_point;
  uint64_t from_point;  // To the end of the stretch.
  uint64_t stretch;     // 0 before the first.
  uint64_t random;
};
inline constinit thread_local Countdown countdown{};

// Moves on by a block that reaches the point, and gives its weight; 0 if it is no sample after all.
uint64_t pass_point(size_t size);
void on_sampled(void* block, uint64_t weight);
void on_suspect_freed(void* block);

template <typename Allocate>
[[gnu::noinline]] void* sample(size_t size, Allocate allocate) {
  const uint64_t weight = pass_point(size);
  void* block = allocate();
  if (block != nullptr && weight != 0) on_sampled(block, weight);
  return block;
}

template <typename Allocate>
[[gnu::always_inline]] inline void* counted(size_t size, Allocate allocate) {
  if (size > countdown.before_point) [[unlikely]]
    return sample(size, allocate);
  countdown.before_point -= size;
  return allocate();
}

template <typename Call>
[[gnu::always_inline]] inline auto uncounted(Call call) {
  const uint64_t before_point = std::exchange(countdown.before_point, UINT64_MAX);
  const auto result = call();
  countdown.before_point = before_point;
  return result;
}

// For a function that may itself call malloc.
template <typename Allocate>
[[gnu::always_inline]] inline void* counted_once(size_t size, Allocate allocate) {
  return counted(size, [=] { return uncounted(allocate); });
}

template <typename Free>
[[gnu::noinline]] auto free_suspect(void* block, Free free) {
  on_suspect_freed(block);
  return free();
}

// It is reported first, since afterwards another thread may be given its address.
template <typename Free>
[[gnu::always_inline]] inline auto freed(void* block, Free free) {
  if (process.blocks.may_contain(reinterpret_cast<uint64_t>(block))) [[unlikely]]
    return free_suspect(block, free);
  return free();
}

inline size_t array_size(size_t count, size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? 0 : size;
}

template <typename Function>
Function* find(const char* name, void* where = RTLD_DEFAULT) {
  return reinterpret_cast<Function*>(dlsym(where, name));
}

// The start of the program or library that holds `address`.
inline void* binary_of(const void* address) {
  Dl_info found{};
  return address != nullptr && dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
}

void start_c_forms();
void start_cpp_forms();
// Python's allocator takes small objects from arenas of its own.
void keep_python_hooked();
void start_python();
// The `python` command frees everything as it ends, so `live` is taken before that.
bool python_is_ending();

}  // namespace hotline::malloc_agent
