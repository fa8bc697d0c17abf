#pragma once

#include <array>
#include <functional>
#include <set>

#include "base/clock.h"
#include "process/image.h"

namespace hotline {

// A stretch of executable memory.
struct Mapping {
  Address start = 0;
  Address end = 0;
  FileOffset file_offset{};
  std::string path;               // Empty for anonymous memory.
  std::shared_ptr<Image> image;   // Null unless a binary backs it, so null for generated code.
  uint64_t bias = 0;              // What loading added to the image's ELF addresses.
  Nanoseconds time = 0;           // When it was mapped.
  bool uncertain = false;         // See MapEvent.
  mutable bool recorded = false;  // The recording has a code event for it.

  bool contains(Address address) const { return address - start < end - start; }
  ElfAddress to_elf(Address address) const { return ElfAddress{address - bias}; }
  Address from_elf(ElfAddress address) const { return raw(address) + bias; }
};

// The executable memory of one process, as of the event being handled.
class Mappings {
  struct ByEnd {
    using is_transparent = void;
    bool operator()(const Mapping& left, const Mapping& right) const { return left.end < right.end; }
    bool operator()(Address left, const Mapping& right) const { return left < right.end; }
  };

 public:
  static constexpr size_t kMaxMappings = 1 << 18;

  // Cuts what `mapping` overlaps, and reports each mapping that was touched.
  void add(Mapping mapping, const std::function<void(const Mapping&)>& on_replaced);

  // The pointer lasts until the next add().
  const Mapping* find(Address address) const {
    const Mapping*& recent = recent_[(address >> 20) % recent_.size()];
    return recent != nullptr && recent->contains(address) ? recent : recent = search(address);
  }
  // In order of address.
  const std::set<Mapping, ByEnd>& all() const { return sorted_; }

 private:
  // What was last found in each megabyte. A copy starts empty, as these point into the original.
  struct Recent : std::array<const Mapping*, 16> {
    Recent() : array{} {}
    Recent(const Recent& /*other*/) : array{} {}
    Recent& operator=(const Recent& /*other*/) { return fill(nullptr), *this; }  // NOLINT(*-self-assignment)
  };

  const Mapping* search(Address address) const;

  std::set<Mapping, ByEnd> sorted_;
  mutable Recent recent_;
};

}  // namespace hotline
