#include "python/counters.h"

#include <sys/mman.h>

#include "base/error.h"

namespace hotline::pycount {
namespace {

constexpr size_t kSlots = count::kTableSize / sizeof(int64_t);

void* map_memory(size_t size, int protection, int sharing) {
  void* memory = mmap(nullptr, size, protection, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) fail_errno("there is no room for its counters");
  return memory;
}

}  // namespace

Counters::Counters(count::ResultsFile& results)
    : results_(results),
      slots_(static_cast<int64_t*>(map_memory(count::kTableSize, PROT_NONE, MAP_PRIVATE))),
      slots_used_(*new (map_memory(sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED))
                      std::atomic<uint64_t>(count::kFirstSlot)) {
  if (!table_.start(file_, 0, {.pid = static_cast<uint32_t>(getpid())}))
    fail_errno("its counters cannot be stored");
}

void Counters::give_up() {
  header().cut_short = 1;
  table_.abandon();
}

uint32_t Counters::take(uint32_t count) {
  constexpr size_t kStep = 1 << 16;
  const uint64_t end = slots_used_ += count;
  const bool fits = end <= kSlots && table_.is_read() &&
                    table_.reserve((end * sizeof(int64_t) + kStep - 1) / kStep * kStep);
  if (!fits) give_up();
  return fits ? end - count : count::kFirstSlot;
}

uint32_t Counters::slots_for(std::string record, uint32_t count) {
  const size_t hash = std::hash<std::string>()(record);
  const std::lock_guard lock(mutex_);
  const auto [first, is_new] = first_slots_.try_emplace(hash);
  if (!is_new) return first->second;
  first->second = take(count);
  protozero::pbf_builder<count::PythonField>(record).add_uint32(count::PythonField::first_slot,
                                                                first->second);
  if (table_.is_read())
    protozero::pbf_builder<count::Record>(unwritten_).add_message(count::Record::python_code, record);
  return first->second;
}

void Counters::flush() {
  const std::lock_guard lock(mutex_);
  if (!unwritten_.empty() && !results_.append(unwritten_)) give_up();
  unwritten_.clear();
}

void Counters::add_departures(uint32_t first_slot, uint32_t units, uint64_t unit, int64_t times) {
  if (unit >= units || !table_.is_read()) return;
  const std::atomic_ref where(slots_[first_slot]);
  if (int64_t none = 0; where == 0) where.compare_exchange_strong(none, take(units));
  std::atomic_ref(slots_[where + unit]) += times;
}

void Counters::after_fork() {
  // The parent will write what is pending, and none of its other threads is here to unlock.
  new (&mutex_) std::mutex;
  new (&unwritten_) std::string;
  count::TableHeader inherited = header();
  inherited.pid = getpid();
  if (!table_.is_read()) return;
  file_ = results_.make_table_file();
  if (!table_.start(file_, 0, inherited)) give_up();
}

}  // namespace hotline::pycount
