#include <zstd.h>

#include "profile/merge.h"
#include "profile/recording/layout.h"

using namespace hotline;

// Checksums would stop nearly every mutation, so the input is also tried as the records of a sound chunk.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string start = std::string(recording::kMagic).append("\1\0\0\0", 4);
  read_recording(as_bytes(start + std::string(as_text({data, size}))));

  std::string stored(ZSTD_compressBound(size), '\0');
  ZSTD_compress(stored.data(), stored.size(), data, size, 1);
  recording::ChunkHead head{static_cast<uint32_t>(stored.size()), static_cast<uint32_t>(size),
                            recording::checksum(as_bytes(stored))};
  head.own_checksum = head.expected_checksum();
  const std::string file = start + std::string(reinterpret_cast<const char*>(&head), sizeof head) + stored;
  // Merging follows every id.
  ProfileMerger().add(read_recording(as_bytes(file)).profile);
  PackedRows packed;
  ReadResult read = read_packed_recording(as_bytes(file), "a", packed);
  ProfileMerger({.threads = false, .tasks = false}, 0).add(Part(std::move(read.profile), std::move(packed)));
  return 0;
}
