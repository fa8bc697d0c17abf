#include "record/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>

#include "base/address.h"

namespace hotline {

// The advice covers only what is mapped, so the heap grows at once, and must not shrink again. Its pages take
// no memory until they are used.
void prefer_huge_pages() {
  constexpr int kHeapBytes = 128 << 20;
  constexpr int kUsualMostMappings = 65536;
  mallopt(M_TRIM_THRESHOLD, 2 * kHeapBytes);
  mallopt(M_MMAP_MAX, 0);
  void* room = std::aligned_alloc(kPageSize, kHeapBytes);
  mallopt(M_MMAP_MAX, kUsualMostMappings);
  if (room != nullptr) madvise(room, kHeapBytes, MADV_HUGEPAGE);
  std::free(room);
}

}  // namespace hotline
