#include "capture/bpf/bpf_sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>

#include "base/byte_reader.h"
#include "base/embedded.h"
#include "capture/kernel_facts.h"

HOTLINE_EMBEDDED(sampler_bpf)

namespace hotline {
namespace {

constexpr uint64_t kRingBytesPerCpu = 8 << 20;
constexpr uint64_t kLargestBpfRing = 32 << 20;  // It is mapped twice.

uint64_t own_pid_namespace() {
  constexpr uint64_t kInitialNamespace = 0xeffffffc;  // PROC_PID_INIT_INO
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == kInitialNamespace ? 0 : status.st_ino;
}

}  // namespace

BpfSampler::BpfSampler(const Subject& subject)
    : object_(sampler_bpf()),
      ring_size_(std::min(std::bit_ceil(kRingBytesPerCpu * sysconf(_SC_NPROCESSORS_ONLN)), kLargestBpfRing)),
      steal_(time_stolen_since_boot(), from_clock_ticks(1)) {
  const sampler_settings settings{.wake_at = ring_size_ / 4,
                                  .default_foreign_stack_bytes = kDefaultForeignStackBytes,
                                  .pid_namespace = own_pid_namespace(),
                                  .only_family = subject.cgroup.empty(),
                                  .held_child = subject.held_child};
  bpf_map__set_initial_value(object_.map(".rodata"), &settings, sizeof settings);
  bpf_map__set_max_entries(object_.map("ring"), ring_size_);
  bpf_map__set_max_entries(object_.map("states"), libbpf_num_possible_cpus());
  object_.load();
  consumer_ = SharedMapping(object_.map_fd("ring"), 0, kPageSize, PROT_READ | PROT_WRITE);
  producer_ = SharedMapping(object_.map_fd("ring"), kPageSize, kPageSize + 2 * ring_size_, PROT_READ);
  state_ = SharedMapping(object_.map_fd(".bss"), 0, kPageSize, PROT_READ | PROT_WRITE);
  if (!consumer_ || !producer_ || !state_) fail_errno("cannot map the BPF ring");
  if (settings.only_family == 0) return;
  SharedMapping bits(object_.map_fd("family"), 0, ProcessSet::kBytes, PROT_READ | PROT_WRITE);
  if (bits)
    fork_link_ = UniqueFd(
        bpf_raw_tracepoint_open("sched_process_fork", bpf_program__fd(object_.program("follow_fork"))));
  if (!fork_link_) fail_errno("cannot follow forks with BPF");
  family_.emplace(std::move(bits));
}

int BpfSampler::program_fd() const { return bpf_program__fd(object_.program("take_snapshot")); }

void BpfSampler::give_turn_to(uint64_t period) const {
  state_.counter(offsetof(sampler_state, period_in_turn)).store(period);
}

void BpfSampler::collect(Nanoseconds until, std::vector<PendingRecord>& records) {
  collected_until_ = until;
  machine_steal_.reset();
  const uint64_t end = producer_.counter(0).load(std::memory_order_acquire);
  while (collected_to_ < end) {
    uint8_t* header = producer_.data() + kPageSize + (collected_to_ & (ring_size_ - 1));
    const uint32_t size =
        std::atomic_ref(*reinterpret_cast<uint32_t*>(header)).load(std::memory_order_acquire);
    if ((size & BPF_RINGBUF_BUSY_BIT) != 0) break;
    const Bytes record(header + BPF_RINGBUF_HDR_SZ, size);
    const Nanoseconds time = ByteReader(record).u64();
    if (time >= until) break;
    records.push_back({time, this, record});
    collected_to_ += (BPF_RINGBUF_HDR_SZ + size + 7) / 8 * 8;
  }
}

void BpfSampler::deliver(const PendingRecord& record, EventSink& sink) {
  static_assert(sizeof(skipped_ticks) < sizeof(wire_header));
  if (record.bytes.size() != sizeof(skipped_ticks)) return sink.on_snapshot(decoder_.decode(record.bytes));
  const auto skipped = ByteReader(record.bytes).read<skipped_ticks>();
  if (!machine_steal_) machine_steal_ = time_stolen_since_boot();
  if (const Nanoseconds used = steal_.enter(skipped.length, *machine_steal_); used != 0)
    sink.on_event(skipped.time, UnsampledEvent{skipped.pid, skipped.tid, used, UnsampledEvent::kSkipped});
}

void BpfSampler::release(EventSink& sink) {
  consumer_.counter(0).store(collected_to_, std::memory_order_release);
  const uint64_t losses =
      state_.counter(offsetof(sampler_state, lost_samples)).load(std::memory_order_relaxed);
  if (losses == reported_losses_) return;
  sink.on_event(collected_until_, LossEvent{losses - reported_losses_, "the ring buffer was full"});
  reported_losses_ = losses;
}

// Past a map's capacity these fail, and the snapshots then say that no recipe was followed.
void BpfSampler::set_recipe(uint32_t pid, const Recipe& recipe) {
  bpf_map_update_elem(object_.map_fd("recipes"), &pid, &recipe.program(), BPF_ANY);
}

void BpfSampler::drop_recipe(uint32_t pid) { bpf_map_delete_elem(object_.map_fd("recipes"), &pid); }

void BpfSampler::set_thread_values(uint32_t /*pid*/, uint32_t tid, const Recipe::ThreadValues& values) {
  const int map = object_.map_fd("thread_values");
  values == Recipe::ThreadValues{} ? bpf_map_delete_elem(map, &tid)
                                   : bpf_map_update_elem(map, &tid, &values, BPF_ANY);
}

}  // namespace hotline
