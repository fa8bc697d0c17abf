// Takes as much by each way of allocating, and frees all but what keep() takes.

#include <malloc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <new>

#define SITE extern "C" __attribute__((noipa))

constexpr size_t kSize = 1024;
constexpr int kBlocks = 4000;
constexpr std::align_val_t kAlignment{256};

struct Object {
  char bytes[kSize];
};
struct alignas(256) AlignedObject : Object {};

template <typename Block>
__attribute__((noipa)) Block* checked(Block* block, size_t alignment = 16) {
  if (block == nullptr || reinterpret_cast<uintptr_t>(block) % alignment != 0) std::abort();
  return block;
}

SITE void by_calloc() { free(checked(calloc(4, kSize / 4))); }
SITE void by_realloc() { free(checked(realloc(checked(malloc(kSize / 4)), kSize * 3 / 4))); }
SITE void by_reallocarray() { free(checked(reallocarray(nullptr, 4, kSize / 4))); }
SITE void by_aligned_alloc() { free(checked(aligned_alloc(256, kSize), 256)); }
SITE void by_memalign() { free(checked(memalign(256, kSize), 256)); }
SITE void by_valloc() { free(checked(valloc(kSize), 4096)); }
SITE void by_posix_memalign() {
  void* block = nullptr;
  if (posix_memalign(&block, 256, kSize) == 0) free(checked(block, 256));
}
SITE void by_new() { delete checked(new Object); }
SITE void by_new_array() { delete[] checked(new char[kSize]); }
SITE void by_new_nothrow() { operator delete(checked(operator new(kSize, std::nothrow))); }
SITE void by_new_aligned() { delete checked(new AlignedObject, 256); }
SITE void by_new_aligned_array() {
  operator delete[](checked(operator new[](kSize, kAlignment, std::nothrow), 256), kAlignment);
}
SITE void by_keep() { checked(new Object); }

int main(int count, char** /*arguments*/) {
  try {
    checked(operator new(SIZE_MAX / 4 + count));
  } catch (const std::bad_alloc&) {
    std::puts("refused");
  }
  for (const auto way :
       {by_calloc, by_realloc, by_reallocarray, by_aligned_alloc, by_memalign, by_valloc, by_posix_memalign,
        by_new, by_new_array, by_new_nothrow, by_new_aligned, by_new_aligned_array, by_keep}) {
    for (int i = 0; i < kBlocks; ++i) way();
  }
}
