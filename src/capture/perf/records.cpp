#include "capture/perf/records.h"

#include <absl/strings/escaping.h>

#include <bit>

#include "base/byte_reader.h"

namespace hotline {
namespace {

// Newer than the headers that we build with (include/uapi/linux/perf_event.h, Linux 6.19).
constexpr uint64_t kContextUserDeferred = -640;
constexpr uint64_t kBranchCounters = 1 << 19;

void skip_counter_values(ByteReader& reader, uint64_t format) {
  const uint64_t count = (format & PERF_FORMAT_GROUP) != 0 ? reader.u64() : 1;
  reader.skip(8 * std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  reader.take_array(count, 8 + 8 * std::popcount(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

void read_user_registers(ByteReader& reader, uint64_t mask, Snapshot& snapshot) {
  const uint64_t abi = reader.u64();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return;
  snapshot.is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
  for (; mask != 0; mask &= mask - 1) {
    const uint64_t value = reader.u64();
    const size_t bit = std::countr_zero(mask);
    if (bit < std::size(kPerfRegisters) && kPerfRegisters[bit])
      snapshot.registers.set(*kPerfRegisters[bit], value);
  }
}

MapEvent read_map_event(ByteReader& reader, const perf_event_header& header) {
  MapEvent event{.pid = reader.u32()};
  reader.skip(4);
  event.start = reader.u64();
  event.end = event.start + reader.u64();
  event.file_offset = FileOffset{reader.u64()};
  if (header.type == PERF_RECORD_MMAP2) {
    ByteReader identity = reader.sub_reader(24);
    if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
      const uint8_t size = identity.u8();
      identity.skip(3);
      event.build_id = absl::BytesToHexString(std::string(as_text(identity.take(size))));
    } else {
      identity.skip(8);
      event.inode = identity.u64();
      event.inode_generation = identity.u64();
    }
    reader.skip(8);
  }
  event.path = reader.c_string();
  if (event.path == "//anon") event.path.clear();
  return event;
}

}  // namespace

PerfRecordParser::Origin PerfRecordParser::origin_of(Bytes record) const {
  ByteReader reader(record);
  if (reader.read<perf_event_header>().type == PERF_RECORD_SAMPLE) {
    reader.skip(8 * std::popcount(attributes_.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)));
  } else if (attributes_.sample_id_all != 0) {
    constexpr uint64_t kTrailer = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    reader.skip(reader.remaining() - 8 * std::popcount(attributes_.sample_type & kTrailer));
  } else {
    return {};
  }
  Origin origin;
  if (has(PERF_SAMPLE_TID)) origin = {reader.u32(), reader.u32()};
  if (has(PERF_SAMPLE_TIME)) origin.time = reader.u64();
  return origin;
}

Nanoseconds PerfRecordParser::time_of(Bytes record) const { return origin_of(record).time; }

PerfRecordParser::Sample PerfRecordParser::parse_sample(Bytes record) {
  ByteReader reader(record);
  const auto header = reader.read<perf_event_header>();
  const Origin origin = origin_of(record);
  Sample sample{.snapshot = {.time = origin.time, .pid = origin.pid, .tid = origin.tid}};
  Snapshot& snapshot = sample.snapshot;

  if (has(PERF_SAMPLE_IDENTIFIER)) reader.skip(8);
  const Address ip = has(PERF_SAMPLE_IP) ? reader.u64() : 0;
  reader.skip(8 * std::popcount(attributes_.sample_type &
                                (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
  sample.period = has(PERF_SAMPLE_PERIOD) ? reader.u64() : attributes_.sample_period;
  if (has(PERF_SAMPLE_READ)) skip_counter_values(reader, attributes_.read_format);

  kernel_frames_.clear();
  user_frames_.clear();
  auto* const sampled_side = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER
                                 ? &user_frames_
                                 : &kernel_frames_;
  if (has(PERF_SAMPLE_CALLCHAIN)) {
    auto* side = sampled_side;
    for (ByteReader chain(reader.take_array(reader.u64(), 8)); !chain.at_end();) {
      const uint64_t entry = chain.u64();
      if (entry < PERF_CONTEXT_MAX) {
        side->push_back(entry);
      } else if (entry == kContextUserDeferred) {
        sample.deferred_cookie = chain.u64();
      } else {
        side = entry == PERF_CONTEXT_USER ? &user_frames_ : &kernel_frames_;
      }
    }
  }
  if (has(PERF_SAMPLE_RAW)) reader.skip(reader.u32());
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    const uint64_t count = reader.u64();
    if ((attributes_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) reader.skip(8);
    sample.branches = reader.take_array(count, sizeof(perf_branch_entry));
    if ((attributes_.branch_sample_type & kBranchCounters) != 0) reader.take_array(count, 8);
  }
  if (has(PERF_SAMPLE_REGS_USER)) read_user_registers(reader, attributes_.sample_regs_user, snapshot);
  if (has(PERF_SAMPLE_STACK_USER)) {
    if (const Bytes room = reader.take(reader.u64()); !room.empty()) {
      stack_ = {snapshot.registers.sp(), slice(room, 0, reader.u64())};
      snapshot.stack_cut = stack_.bytes.size() == room.size();
      if (!stack_.bytes.empty()) snapshot.memory = {&stack_, 1};
    }
  }

  const bool will_unwind = has(PERF_SAMPLE_STACK_USER) && !snapshot.registers.empty();
  if (has(PERF_SAMPLE_IP) && sampled_side->empty()) sampled_side->push_back(ip);
  snapshot.kernel_frames = kernel_frames_;
  if (!will_unwind) snapshot.user_frames = user_frames_;
  return sample;
}

std::optional<Event> PerfRecordParser::parse_event(Bytes record) const {
  ByteReader reader(record);
  const auto header = reader.read<perf_event_header>();
  switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      if ((header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0) return std::nullopt;
      return read_map_event(reader, header);
    case PERF_RECORD_COMM:
      return NameEvent{reader.u32(), reader.u32(), std::string(reader.c_string()),
                       (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const auto [pid, parent_pid, tid, parent_tid] = reader.read<std::array<uint32_t, 4>>();
      if (header.type == PERF_RECORD_EXIT) return ExitEvent{pid, tid};
      return ForkEvent{pid, tid, parent_pid, parent_tid};
    }
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: {
      const Origin origin = origin_of(record);
      return SwitchEvent{origin.pid, origin.tid,
                         (header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0 ? SwitchEvent::To::running
                         : (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0
                             ? SwitchEvent::To::preempted
                             : SwitchEvent::To::asleep};
    }
    case PERF_RECORD_LOST:
      reader.skip(8);
      return LossEvent{reader.u64(), "the ring buffer was full"};
    case PERF_RECORD_LOST_SAMPLES:
      return LossEvent{reader.u64(), "the hardware dropped them"};
    case PERF_RECORD_THROTTLE:
      return NoteEvent{"the kernel throttled sampling, so some time has no samples; use a lower rate"};
    default:
      return std::nullopt;
  }
}

void PerfRecordParser::deliver(Bytes record, EventSink& sink) {
  if (ByteReader(record).read<perf_event_header>().type == PERF_RECORD_SAMPLE) {
    sink.on_snapshot(parse_sample(record).snapshot);
  } else if (const auto event = parse_event(record)) {
    sink.on_event(time_of(record), *event);
  }
}

}  // namespace hotline
