#pragma once

#include <functional>

#include "runtimes/kit/fields.h"
#include "runtimes/v8/vm/layout.h"

// A word of V8's heap is a pointer plus one, or a small integer ("Smi") in its upper half. An Address of an
// object here is the plain one.

namespace hotline::v8 {

constexpr bool is_pointer(uint64_t word) { return (word & 1) != 0; }
// A weak reference has the second bit set too.
constexpr Address untagged(uint64_t word) { return is_pointer(word) ? word & ~uint64_t{3} : 0; }
constexpr int32_t smi_value(uint64_t word) { return static_cast<int32_t>(word >> 32); }

// Reads objects from the live process. The collector may move any of them at any time, so each step checks
// what it has arrived at, and throws BadStructure.
class Heap : public kit::VmMemory {
 public:
  static constexpr uint32_t kNoType = UINT32_MAX - 1;

  Heap(const Memory& live, const Layout& layout) : VmMemory(live), layout_(layout) {}

  const Layout& layout() const { return layout_; }

  // kNoType, where `object` is none or has just been moved.
  uint32_t type_of(Address object);
  uint32_t type_by_map(uint64_t map);
  bool is_function(Address object);
  bool is_string(Address object) { return type_of(object) < layout_.type.first_non_string; }

  // 0 for a Smi.
  Address field(Address object, uint32_t offset) const { return untagged(word(object + offset)); }
  Address field(Address object, uint32_t offset, uint32_t type);
  int32_t smi(Address object, uint32_t offset) const;

  // Of any kind of array.
  uint32_t length(Address array) const { return smi(array, kLength); }
  uint64_t element(Address array, uint32_t index) const;
  std::vector<uint64_t> elements(Address array) const {
    return values<uint64_t>(array + kData, length(array));
  }
  std::vector<uint8_t> byte_array(Address array) const {
    return values<uint8_t>(array + kData, length(array));
  }

  // In UTF-8, and cut after `most` characters. Empty for what is no string, such as `undefined`.
  std::string string(Address object, size_t most);
  // With a byte for each UTF-16 unit, as V8 counts positions. All that is not ASCII has the high bit set.
  std::string narrow_string(Address object, size_t most);

 private:
  static constexpr uint32_t kLength = 8;
  static constexpr uint32_t kData = 16;

  using PieceSink = std::function<void(Address characters, size_t count, bool is_wide)>;
  void for_each_piece(Address string, size_t most, const PieceSink& sink);

  const Layout& layout_;
  absl::flat_hash_map<uint64_t, uint32_t> types_;  // By the maps that never move.
};

}  // namespace hotline::v8
