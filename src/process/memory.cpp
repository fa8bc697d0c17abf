#include "process/memory.h"

#include <sys/uio.h>

#include <algorithm>

namespace hotline {

std::optional<std::vector<uint8_t>> Memory::read_bytes(Address address, size_t size) const {
  if (size > kMaxReadSize) return std::nullopt;
  std::vector<uint8_t> bytes(size);
  if (!read_into(address, bytes)) return std::nullopt;
  return bytes;
}

std::optional<std::string> Memory::read_c_string(Address address, size_t max_size) const {
  constexpr size_t kBlock = 256;  // Divides a page, so no read strays into an unmapped one.
  std::string text;
  while (text.size() < max_size) {
    uint8_t block[kBlock];
    const Address next = address + text.size();
    const std::span<uint8_t> part(block, std::min(kBlock - next % kBlock, max_size - text.size()));
    if (!read_into(next, part)) break;
    const auto end = std::find(part.begin(), part.end(), 0);
    text.append(part.begin(), end);
    if (end != part.end()) return text;
  }
  return std::nullopt;
}

size_t LiveMemory::read_prefix(Address address, std::span<uint8_t> out) const {
  if (tid_ == 0) return 0;
  const iovec local{out.data(), out.size()};
  const iovec remote{reinterpret_cast<void*>(address), out.size()};
  return std::max<ssize_t>(process_vm_readv(static_cast<pid_t>(tid_), &local, 1, &remote, 1, 0), 0);
}

bool LiveMemory::read_into(Address address, std::span<uint8_t> out) const {
  return read_prefix(address, out) == out.size();
}

}  // namespace hotline
