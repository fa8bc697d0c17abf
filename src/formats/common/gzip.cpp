#include "formats/common/gzip.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "formats/common/imported.h"

namespace hotline {
namespace {

constexpr size_t kAlwaysUnpacked = size_t{64} << 20;
constexpr size_t kMostUnpacked = size_t{1} << 30;
constexpr size_t kUsualRatio = 8;
constexpr size_t kLargestRatio = 100;
constexpr size_t kUnpackingStep = size_t{256} << 10;
constexpr int kGzipWindow = 16 + MAX_WBITS;

}  // namespace

bool is_gzip(Bytes bytes) { return as_text(bytes).starts_with("\x1f\x8b"); }

// zlib rather than libdeflate, which gives nothing of a stream that is cut short.
Gunzipped gunzip(Bytes packed) {
  const size_t limit = std::clamp(packed.size() * kLargestRatio, kAlwaysUnpacked, kMostUnpacked);
  z_stream stream{.next_in = packed.data(), .avail_in = static_cast<uInt>(std::min(packed.size(), limit))};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);

  Gunzipped result;
  std::string& plain = result.bytes;
  plain.reserve(std::min(limit, packed.size() * kUsualRatio) + kUnpackingStep);
  int status = Z_OK;
  while (status == Z_OK) {
    plain.resize(plain.size() + kUnpackingStep);
    stream.next_out = reinterpret_cast<Bytef*>(plain.data() + plain.size() - kUnpackingStep);
    stream.avail_out = kUnpackingStep;
    status = inflate(&stream, Z_NO_FLUSH);
    plain.erase(plain.size() - stream.avail_out);
    if (plain.size() > limit) {
      fail(
          "it unpacks to more than {} MiB, the limit for a gzip file of its size; if you trust it, gunzip it "
          "first",
          limit >> 20);
    }
    if (status == Z_STREAM_END && stream.avail_in > 0) status = inflateReset(&stream);
  }
  if (status != Z_STREAM_END) {
    result.damage = damage_at(stream.next_in - packed.data(), stream.msg != nullptr
                                                                  ? fmt::format("gzip finds {}", stream.msg)
                                                                  : "the gzip stream is cut short");
  }
  return result;
}

std::string gzip(std::string_view plain) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(4), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), plain.size()), '\0');
  packed.resize(
      libdeflate_gzip_compress(compressor.get(), plain.data(), plain.size(), packed.data(), packed.size()));
  return packed;
}

}  // namespace hotline
