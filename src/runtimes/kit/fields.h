#pragma once

#include "base/error.h"
#include "capture/recipe.h"
#include "process/page_cache.h"
#include "runtimes/kit/field_of.h"
#include "unwind/snapshot_memory.h"

// Reading a VM's structures. One that is the same in every version is a plain struct, for Memory::read().
// Any other has a layout: its fields as data, from a table of versions or from what the VM says of itself.

namespace hotline::kit {

// An integer or a pointer whose width varies too.
struct Field {
  uint32_t offset = 0;
  uint8_t size = 0;  // 0 if this VM lacks the field.
  bool is_signed = false;

  explicit operator bool() const { return size != 0; }
};

// One structure's bytes, as they were copied. A field beyond them reads as zero.
struct Record {
  static std::optional<Record> in(const SnapshotMemory& memory, Address address, size_t size) {
    const Bytes bytes = memory.view(address, size);
    return bytes.empty() ? std::nullopt : std::optional(Record{address, bytes});
  }

  template <typename T>
  T operator[](FieldOf<T> field) const {
    T value{};
    if (field.offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[field.offset], sizeof value);
    return value;
  }

  Address address = 0;
  Bytes bytes;
};

// A structure cannot be read, or is not what it was taken for. It costs a frame, never the recording.
class BadStructure : public Error {
 public:
  explicit BadStructure(const std::string& what = "one of its structures cannot be read") : Error(what) {}
};

inline void require(bool condition) {
  if (!condition) throw BadStructure();
}

// For following many pointers in the live process without a check at each: all here throws BadStructure.
class VmMemory : public PageCache {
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
  template <typename T>
  T get(Address object, FieldOf<T> field) const {
    return value<T>(object + field.offset);
  }
  std::string text(Address address) const;

  template <typename T>
  std::vector<T> values(Address address, size_t count) const {
    require(count <= kMaxTableBytes / sizeof(T));
    std::vector<T> result(count);
    require(read_into(address, {reinterpret_cast<uint8_t*>(result.data()), count * sizeof(T)}));
    return result;
  }
  std::vector<uint8_t> bytes(Address start, Address end) const { return values<uint8_t>(start, end - start); }

 private:
  static constexpr size_t kMaxTableBytes = 16 << 20;
};

}  // namespace hotline::kit
