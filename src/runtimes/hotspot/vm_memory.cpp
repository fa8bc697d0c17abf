#include "runtimes/hotspot/vm_memory.h"

namespace hotline::hotspot {

const VmMemory::Page* VmMemory::page_at(Address start) const {
  std::unique_ptr<Page>& page = pages_[start / kPageSize % kPageCount];
  if (!page) page = std::make_unique<Page>();
  if (page->start != start || page->generation != generation_) {
    page->start = start;
    page->generation = live_.read_into(start, page->bytes) ? generation_ : 0;
  }
  return page->generation == generation_ ? page.get() : nullptr;
}

bool VmMemory::read_into(Address address, std::span<uint8_t> out) const {
  if (out.size() > kPageSize) return live_.read_into(address, out);
  while (!out.empty()) {
    const size_t offset = address % kPageSize;
    const Page* page = page_at(address - offset);
    if (page == nullptr) return false;
    const size_t size = std::min(out.size(), kPageSize - offset);
    std::memcpy(out.data(), &page->bytes[offset], size);
    out = out.subspan(size);
    address += size;
  }
  return true;
}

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

}  // namespace hotline::hotspot
