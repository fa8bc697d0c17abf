#pragma once

#include <algorithm>

#include "runtimes/kit/fields.h"

namespace hotline::hotspot {

using kit::BadStructure;
using kit::Field;
using kit::require;

class VmMemory final : public kit::VmMemory {
 public:
  using kit::VmMemory::VmMemory;

  // Of an Array<T>, which is an int for its length and then its elements.
  template <typename T>
  std::vector<T> array(Address address) const {
    return values<T>(address + std::max(sizeof(int32_t), sizeof(T)), value<uint32_t>(address));
  }
};

}  // namespace hotline::hotspot
