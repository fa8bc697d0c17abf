#pragma once

#include "runtimes/hotspot/vm/settings.h"

namespace hotline::hotspot {

// Reads java.lang.Thread objects, while the collector may be moving them. Throws BadStructure.
class ThreadObjects {
 public:
  ThreadObjects(const Vm& vm, const Settings& settings);

  std::string name_of(Address java_thread) const;

 private:
  std::optional<uint32_t> field_offset(Address klass, std::string_view name) const;
  Address reference_at(Address address, bool is_compressed) const;
  std::string text_of(Address string) const;

  const Vm& vm_;
  const Settings& settings_;
  uint32_t name_ = 0;
  uint32_t owner_ = 0;  // Thread.eetop, which points back at the JavaThread.
  uint32_t value_ = 0;
  std::optional<uint32_t> coder_;  // From JDK 9.
};

}  // namespace hotline::hotspot
