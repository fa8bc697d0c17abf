#include "process/moved_code.h"

#include <algorithm>

namespace hotline {

std::optional<Mapping> moved_code(const Memory& memory, const Mapping& anonymous, const Mapping& original) {
  constexpr uint64_t kProbes = 4;
  constexpr uint64_t kProbeSize = 1024;
  if (!original.image || !original.image->elf) return std::nullopt;
  for (const ElfSegment& segment : original.image->elf->segments()) {
    const Address first = original.from_elf(segment.address);
    const Address start = std::max(anonymous.start, first);
    const Address end = std::min(anonymous.end, first + segment.bytes.size());
    if (!segment.executable || start >= end) continue;
    const uint64_t size = std::min(kProbeSize, end - start);
    for (uint64_t probe = 0; probe < kProbes; ++probe) {
      const Address at = start + (end - start - size) * probe / (kProbes - 1);
      const auto found = memory.read_bytes(at, size);
      if (!found || !std::ranges::equal(*found, segment.bytes.subspan(at - first, size))) return std::nullopt;
    }
    return Mapping{.start = start,
                   .end = end,
                   .file_offset = FileOffset{raw(segment.offset) + (start - first)},
                   .path = original.path,
                   .image = original.image,
                   .bias = original.bias,
                   .time = anonymous.time};
  }
  return std::nullopt;
}

}  // namespace hotline
