#include "runtimes/kit/fields.h"

namespace hotline::kit {

int64_t VmMemory::get(Address object, Field field) const {
  uint64_t bits = 0;
  require(field && read_into(object + field.offset, {reinterpret_cast<uint8_t*>(&bits), field.size}));
  const int unused = 64 - 8 * field.size;
  return field.is_signed ? static_cast<int64_t>(bits << unused) >> unused : static_cast<int64_t>(bits);
}

std::string VmMemory::text(Address address) const {
  constexpr size_t kLongest = 4096;
  std::optional<std::string> found = read_c_string(address, kLongest);
  if (!found) throw BadStructure();
  return std::move(*found);
}

}  // namespace hotline::kit
