#pragma once

#include "runtimes/kit/fields.h"
#include "runtimes/python/layout.h"

// Python's objects, read from a sample or from the live process.

namespace hotline::python {

// A str as UTF-8. Nothing unless `memory` has all of it.
std::optional<std::string> read_text(const Memory& memory, const Layout& layout, Address text);
// A hash of a str's length, and of the text that lies within the object's first `most_bytes`, at most 256.
std::optional<uint64_t> hash_text(const Memory& memory, const Layout& layout, Address text,
                                  uint32_t most_bytes);
// Copies a str: in one read if the object has at most `usual_bytes`, since its length is not known before.
void copy_text(Recipe& recipe, const Layout& layout, Recipe::Value text, uint32_t usual_bytes);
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
