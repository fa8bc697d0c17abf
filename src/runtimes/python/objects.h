#pragma once

#include "runtimes/python/layout.h"

// Python's objects, read from a sample or from the live process.

namespace hotline::python {

// A str as UTF-8. Nothing unless `memory` has all of it.
std::optional<std::string> read_text(const Memory& memory, const Layout& layout, Address text);
// The characters of a str as they are stored, without a copy.
std::optional<std::string_view> view_text(const SnapshotMemory& memory, const Layout& layout, Address text);
// Copies a str: at once if it is ASCII of at most `usual_length`, since its length is not known before.
void copy_text(Recipe& recipe, const Layout& layout, Recipe::Value text, uint32_t usual_length);
// An int from 1 to 2^30.
std::optional<uint32_t> read_small_number(const Memory& memory, const Layout& layout, Address number);

// All of these throw BadStructure.
class LiveObjects {
 public:
  LiveObjects(const Memory& live, const Layout& layout) : memory_(live), layout_(layout) {}

  const kit::VmMemory& memory() const { return memory_; }
  void forget_pages() { memory_.forget(); }

  std::string text(Address object) const;
  std::vector<uint8_t> bytes(Address object) const;
  std::vector<std::string> texts(Address tuple) const;
  // Whether `type` has that tp_name, or a base that has.
  bool is_kind_of(Address type, std::string_view name) const;
  // Whether it has references. Freed memory keeps the rest of an object for a long time.
  bool is_alive(Address object) const;
  // From an instance's own dictionary.
  Address attribute(Address object, std::string_view name) const;

 private:
  Address look_up(Address keys, Address values, std::string_view name) const;

  kit::VmMemory memory_;
  const Layout& layout_;
};

}  // namespace hotline::python
