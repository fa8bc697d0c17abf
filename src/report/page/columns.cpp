#include "report/page/columns.h"

#include <absl/strings/escaping.h>
#include <libdeflate.h>

#include <memory>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace hotline {

void Columns::Column::add(int64_t value) {
  protozero::add_varint_to_buffer(&bytes_, protozero::encode_zigzag64(value));
  ++size_;
}

std::map<std::string, size_t> Columns::sizes() const {
  std::map<std::string, size_t> sizes;
  for (const auto& [name, column] : columns_) sizes[name] = column.size_;
  return sizes;
}

std::string Columns::pack() const {
  std::string plain;
  for (const auto& each : columns_) plain += each.second.bytes_;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(4), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_zlib_compress_bound(compressor.get(), plain.size()), '\0');
  packed.resize(
      libdeflate_zlib_compress(compressor.get(), plain.data(), plain.size(), packed.data(), packed.size()));
  return absl::Base64Escape(packed);
}

}  // namespace hotline
