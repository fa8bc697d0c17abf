#include "view/columns.h"

#include <absl/strings/escaping.h>
#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <memory>

namespace hotline {
namespace {

std::string zlib_stream(const std::string& plain) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(4), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_zlib_compress_bound(compressor.get(), plain.size()), '\0');
  packed.resize(
      libdeflate_zlib_compress(compressor.get(), plain.data(), plain.size(), packed.data(), packed.size()));
  return packed;
}

}  // namespace

void pack_columns(const Columns& columns, Json& json) {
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
  json["packed"] = absl::Base64Escape(zlib_stream(planes));
}

}  // namespace hotline
