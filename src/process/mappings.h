#pragma once

#include <functional>
#include <vector>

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
 public:
  static constexpr size_t kMaxMappings = 1 << 16;

  // Cuts what `mapping` overlaps, and reports each mapping that was touched.
  void add(Mapping mapping, const std::function<void(const Mapping&)>& on_replaced);

  // The pointer lasts until the next add().
  const Mapping* find(Address address) const {
    return latest_ < sorted_.size() && sorted_[latest_].contains(address) ? &sorted_[latest_]
                                                                          : search(address);
  }
  const std::vector<Mapping>& all() const { return sorted_; }

 private:
  const Mapping* search(Address address) const;

  std::vector<Mapping> sorted_;
  mutable size_t latest_ = 0;
};

}  // namespace hotline
