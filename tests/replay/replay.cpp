#include "replay/replay.h"

#include <tuple>

#include "base/byte_reader.h"
#include "capture/wire_codec.h"

namespace hotline {
namespace {

constexpr uint64_t kSnapshotTag = std::variant_size_v<Event>;

auto fields(MapEvent& e) {
  return std::tie(e.pid, e.start, e.end, e.file_offset, e.path, e.inode, e.build_id, e.uncertain);
}
auto fields(ForkEvent& e) { return std::tie(e.pid, e.tid, e.parent_pid, e.parent_tid); }
auto fields(NameEvent& e) { return std::tie(e.pid, e.tid, e.name, e.exec); }
auto fields(ExitEvent& e) { return std::tie(e.pid, e.tid); }
auto fields(SwitchEvent& e) { return std::tie(e.pid, e.tid, e.to); }
auto fields(LossEvent& e) { return std::tie(e.count, e.reason); }
auto fields(NoteEvent& e) { return std::tie(e.text, e.pid); }

template <typename T>
void put(std::string& log, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    put(log, value.size());
    log += value;
  } else {
    const auto word = static_cast<uint64_t>(value);
    log.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
}

template <typename T>
void get(ByteReader& log, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = as_text(log.take(log.u64()));
  } else {
    value = static_cast<T>(log.u64());
  }
}

template <size_t kTag = 0>
Event get_event(ByteReader& log, uint64_t tag) {
  if constexpr (kTag == kSnapshotTag) {
    fail("the event log has the unknown tag {} before offset {}", tag, log.offset());
  } else {
    if (tag != kTag) return get_event<kTag + 1>(log, tag);
    std::variant_alternative_t<kTag, Event> event;
    std::apply([&](auto&... field) { (get(log, field), ...); }, fields(event));
    return event;
  }
}

}  // namespace

void EventLog::on_event(Nanoseconds time, const Event& event) {
  put(bytes_, event.index());
  put(bytes_, time);
  std::visit([&](auto copy) { std::apply([&](auto&... field) { (put(bytes_, field), ...); }, fields(copy)); },
             event);
}

void EventLog::on_snapshot(const Snapshot& snapshot) {
  put(bytes_, kSnapshotTag);
  put(bytes_, snapshot.weight);
  put(bytes_, to_wire(snapshot));
}

void replay(Bytes log, EventSink& sink) {
  WireDecoder decoder;
  for (ByteReader reader(log); !reader.at_end();) {
    const uint64_t tag = reader.u64();
    const uint64_t time_or_weight = reader.u64();
    if (tag == kSnapshotTag) {
      Snapshot snapshot = decoder.decode(reader.take(reader.u64()));
      snapshot.weight = static_cast<uint32_t>(time_or_weight);
      sink.on_snapshot(snapshot);
    } else {
      sink.on_event(time_or_weight, get_event(reader, tag));
    }
  }
}

}  // namespace hotline
