#include "capture/perf/perf_ring.h"

#include "base/address.h"
#include "base/byte_reader.h"
#include "capture/perf/event_spec.h"

namespace hotline {

PerfRing::PerfRing(int cpu, size_t size, uint32_t wake_at) : cpu_(cpu), size_(size) {
  perf_event_attr attributes = PerfFeatures::idle_event();
  attributes.watermark = 1;
  attributes.wakeup_watermark = wake_at;
  owner_ = open_perf_event(attributes, 0, cpu);
  if (owner_) mapping_ = SharedMapping(owner_.get(), 0, kPageSize + size, PROT_READ | PROT_WRITE);
  if (!mapping_) fail_errno("cannot make a perf ring buffer for CPU {}", cpu);
}

void PerfRing::read(const std::function<bool(Bytes)>& take) {
  const Bytes ring(mapping_.data() + kPageSize, size_);
  const uint64_t head =
      mapping_.counter(offsetof(perf_event_mmap_page, data_head)).load(std::memory_order_acquire);
  while (position_ < head) {
    const Bytes rest = ring.subspan(position_ & (size_ - 1));
    const size_t size = ByteReader(rest).read<perf_event_header>().size;
    if (size > rest.size()) {
      wrapped_.assign(rest.begin(), rest.end());
      wrapped_.insert(wrapped_.end(), ring.data(), ring.data() + (size - rest.size()));
    }
    if (!take(size > rest.size() ? Bytes(wrapped_) : rest.first(size))) return;
    position_ += size;
  }
}

void PerfRing::peek(const std::function<void(Bytes)>& look) {
  const uint64_t start = position_;
  read([&](Bytes record) { return look(record), true; });
  position_ = start;
}

bool PerfRing::is_nearly_full() const {
  constexpr uint64_t kLargestRecord = 64 << 10;
  const auto position = [&](size_t field) { return mapping_.counter(field).load(std::memory_order_relaxed); };
  return position(offsetof(perf_event_mmap_page, data_head)) -
             position(offsetof(perf_event_mmap_page, data_tail)) + kLargestRecord >=
         size_;
}

void PerfRing::release() {
  mapping_.counter(offsetof(perf_event_mmap_page, data_tail)).store(position_, std::memory_order_release);
}

}  // namespace hotline
