#include "capture/sleeper_reader.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "capture/ptrace/stopped_thread_x86_64.h"
#include "capture/thread_pointer_x86_64.h"

namespace hotline {

SleeperReader::SleeperReader(const RecipeBook& recipes, bool use_bpf) : recipes_(recipes) {
  if (use_bpf) bpf_.emplace();
}

std::optional<Snapshot> SleeperReader::read_registers(uint32_t pid, uint32_t tid) {
  if (bpf_) {
    const std::string wire = bpf_->read(tid);
    if (wire.empty()) return std::nullopt;
    Snapshot snapshot = decoder_.decode(as_bytes(wire));
    const bool makes_known_calls = !snapshot.registers.empty() && !snapshot.is_32_bit;
    snapshot.wait =
        makes_known_calls ? wait_kinds_.of(tid, SystemCall::from(snapshot.registers)) : WaitKind::other;
    return snapshot;
  }
  // "running", or the call's number, its arguments if it is in one, sp and pc.
  const auto text = read_file(fmt::format("/proc/{}/task/{}/syscall", pid, tid));
  if (!text) return errno == EPERM || errno == EACCES ? std::optional(Snapshot{}) : std::nullopt;
  const std::vector<absl::string_view> fields = absl::StrSplit(*text, ' ');
  uint64_t sp = 0;
  uint64_t pc = 0;
  SystemCall call;
  if (fields.size() < 3 || !absl::SimpleAtoi(fields.front(), &call.number) ||
      !absl::SimpleHexAtoi(fields.end()[-2], &sp) || !absl::SimpleHexAtoi(fields.back(), &pc)) {
    return std::nullopt;
  }
  for (size_t i = 0; i < std::min(fields.size() - 3, call.arguments.size()); ++i)
    std::ignore = absl::SimpleHexAtoi(fields[i + 1], &call.arguments[i]);
  // A 32-bit program numbers its calls differently, and only such a one has its stack this low.
  const bool may_be_32_bit = sp <= UINT32_MAX && pc <= UINT32_MAX;
  Snapshot snapshot{.wait = may_be_32_bit ? WaitKind::other : wait_kinds_.of(tid, call)};
  snapshot.registers.set(kStackPointer, sp);
  snapshot.registers.set(kProgramCounter, pc);
  // A lock is known by its futex.
  if (call.number >= 0 && !may_be_32_bit) call.put_into(snapshot.registers);
  return snapshot;
}

// The mapping's end stands in for the thread's descriptor, whose address we are not given.
void SleeperReader::find_stack(uint32_t pid, Address sp, StackBounds& bounds) {
  if (sp >= bounds.thread_stack_start && sp < bounds.fs_base) return;
  const auto [entry, is_new] = maps_.try_emplace(pid);
  if (is_new) entry->second = read_maps(pid);
  const auto found =
      std::ranges::partition_point(entry->second, [&](const MapsEntry& each) { return each.end <= sp; });
  if (found != entry->second.end()) bounds = {.fs_base = found->end, .thread_stack_start = found->start};
}

std::optional<Snapshot> SleeperReader::read(uint32_t pid, uint32_t tid, StackBounds& bounds) {
  std::optional<Snapshot> snapshot = read_registers(pid, tid);
  if (!snapshot) return std::nullopt;
  snapshot->time = clock_now();
  snapshot->pid = pid;
  snapshot->tid = tid;
  snapshot->waiting = true;
  if (snapshot->registers.empty()) return snapshot;
  return_from_remainder(tid, snapshot->registers);
  if (snapshot->thread_pointer == 0 && recipes_.by_process.contains(pid))
    snapshot->thread_pointer = find_thread_pointer(tid);
  find_stack(pid, snapshot->registers.sp(), bounds);
  Snapshot copied = decoder_.decode(recipes_.copy(copier_, *snapshot, bounds));
  copied.wait = snapshot->wait;
  return copied;
}

}  // namespace hotline
