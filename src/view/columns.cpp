#include "view/columns.h"

#include <algorithm>
#include <bit>

namespace hotline {

std::string pack_columns(const Columns& columns, Json& json) {
  std::string planes;
  for (const auto& [name, values] : columns) {
    const auto [least, most] =
        values.empty() ? std::ranges::minmax_result<int64_t>{} : std::ranges::minmax(values);
    const auto base = static_cast<uint64_t>(least);
    const size_t width = (std::bit_width(static_cast<uint64_t>(most) - base) + 7) / 8;
    json["columns"][name] = {{"size", values.size()}, {"least", least}, {"width", width}};
    for (size_t byte = 0; byte < width; ++byte) {
      for (const uint64_t value : values) planes += static_cast<char>((value - base) >> (8 * byte));
    }
  }
  return planes;
}

}  // namespace hotline
