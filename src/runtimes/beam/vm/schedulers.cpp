#include "runtimes/beam/vm/schedulers.h"

#include <charconv>

#include "process/page_cache.h"

namespace hotline::beam {
namespace {

constexpr uint64_t kCacheLine = 64;

// Nothing unless a scheduler's record is at `address`.
std::optional<SchedulerId> identify_scheduler(Address address, const Memory& memory) {
  const auto record = address % kCacheLine == 0 ? memory.read<SchedulerRecord>(address) : std::nullopt;
  if (!record || record->kind > SchedulerKind::dirty_io) return std::nullopt;
  const uint64_t number = record->kind == SchedulerKind::normal ? record->number : record->dirty_number;
  if (number == 0 || memory.read<Address>(record->sleep_record) != address) return std::nullopt;
  return SchedulerId{record->kind, number};
}

}  // namespace

std::optional<SchedulerId> scheduler_of_thread(std::string_view thread_name) {
  struct Form {
    std::string_view before_number;
    std::string_view after_number;  // As much as fits in the kernel's 15 bytes beside a long number.
    SchedulerKind kind;
  };
  constexpr Form kForms[] = {
      {"erts_sched_", "", SchedulerKind::normal},   {"erts_dcpus_", "", SchedulerKind::dirty_cpu},
      {"erts_dios_", "", SchedulerKind::dirty_io},  {"", "_scheduler", SchedulerKind::normal},
      {"", "_dirty_cpu", SchedulerKind::dirty_cpu}, {"", "_dirty_io", SchedulerKind::dirty_io},
  };
  for (const Form& form : kForms) {
    if (!thread_name.starts_with(form.before_number)) continue;
    const char* end = thread_name.data() + thread_name.size();
    uint64_t number = 0;
    const char* rest = std::from_chars(thread_name.data() + form.before_number.size(), end, number).ptr;
    if (number != 0 && std::string_view(rest, end).starts_with(form.after_number)) {
      return SchedulerId{form.kind, number};
    }
  }
  return std::nullopt;
}

void Schedulers::offer(Address candidate, const Memory& memory) {
  const auto id = identify_scheduler(candidate, memory);
  if (id && id->number == 1) first_[static_cast<size_t>(id->kind)] = candidate;
}

std::optional<Address> Schedulers::find(SchedulerId id, const Memory& memory) {
  constexpr uint64_t kMaxRecordSize = 128 << 10;
  const Address first = first_[static_cast<size_t>(id.kind)];
  if (id.number > 1 && record_size_ == 0) {
    const PageCache pages(memory);
    for (uint64_t size = kCacheLine; size < kMaxRecordSize && record_size_ == 0; size += kCacheLine) {
      if (identify_scheduler(first + size, pages) == SchedulerId{id.kind, 2}) record_size_ = size;
    }
  }
  const Address address = first + (id.number - 1) * record_size_;
  return identify_scheduler(address, memory) == id ? std::optional(address) : std::nullopt;
}

}  // namespace hotline::beam
