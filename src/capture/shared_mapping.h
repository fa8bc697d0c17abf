#pragma once

#include <sys/mman.h>

#include <atomic>
#include <memory>

namespace hotline {

// Memory that we share with the kernel.
class SharedMapping {
 public:
  SharedMapping() = default;
  // Leaves the reason in errno if it fails.
  SharedMapping(int fd, size_t offset, size_t size, int protection) {
    void* start = mmap(nullptr, size, protection, MAP_SHARED, fd, static_cast<off_t>(offset));
    if (start != MAP_FAILED)
      start_.reset(static_cast<uint8_t*>(start), [size](uint8_t* at) { munmap(at, size); });
  }

  explicit operator bool() const { return start_ != nullptr; }
  uint8_t* data() const { return start_.get(); }
  std::atomic_ref<uint64_t> counter(size_t offset) const {
    return std::atomic_ref(*reinterpret_cast<uint64_t*>(data() + offset));
  }

 private:
  std::shared_ptr<uint8_t> start_;
};

}  // namespace hotline
