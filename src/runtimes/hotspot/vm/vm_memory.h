#pragma once

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "process/page_cache.h"

namespace hotline::hotspot {

// A structure cannot be read, or is not what it was taken for. It costs a frame, never the recording.
class BadStructure : public Error {
 public:
  BadStructure() : Error("one of the JVM's structures cannot be read") {}
};

inline void require(bool condition) {
  if (!condition) throw BadStructure();
}

// An integer or pointer in one of the VM's structures.
struct Field {
  uint32_t offset = 0;
  uint8_t size = 0;  // 0 if this JVM lacks the field.
  bool is_signed = false;

  explicit operator bool() const { return size != 0; }
};

// The JVM's memory. All that is added here throws BadStructure.
class VmMemory final : public PageCache {
 public:
  using PageCache::PageCache;

  template <typename T>
  T value(Address address) const {
    const std::optional<T> found = read<T>(address);
    if (!found) throw BadStructure();
    return *found;
  }
  Address word(Address address) const { return value<Address>(address); }
  int64_t get(Address object, Field field) const;
  std::string text(Address address) const;

  template <typename T>
  std::vector<T> values(Address address, size_t count) const {
    require(count <= kMaxTableBytes / sizeof(T));
    std::vector<T> result(count);
    require(read_into(address, {reinterpret_cast<uint8_t*>(result.data()), count * sizeof(T)}));
    return result;
  }
  std::vector<uint8_t> bytes(Address start, Address end) const { return values<uint8_t>(start, end - start); }

  // Of an Array<T>, which is an int for its length and then its elements.
  template <typename T>
  std::vector<T> array(Address address) const {
    return values<T>(address + std::max(sizeof(int32_t), sizeof(T)), value<uint32_t>(address));
  }

 private:
  static constexpr size_t kMaxTableBytes = 16 << 20;
};

}  // namespace hotline::hotspot
