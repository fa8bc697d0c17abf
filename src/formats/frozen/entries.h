#pragma once

#include <string>
#include <tuple>

#include "base/byte_reader.h"
#include "capture/events.h"
#include "profile/profile.h"

// What the writer and the reader of frozen runs agree on. It is no promise: a file is for the version of
// Hotline that wrote it. After the magic comes one zstd frame of entries, each a tag and its fields.
// A number takes 8 bytes, and text its size and then its bytes.

namespace hotline::frozen {

inline constexpr std::string_view kMagic = "\x89HOTFROZEN1";
inline constexpr uint64_t kMostBytes = uint64_t{1} << 30;

enum class Tag : uint8_t {
  // Each of these three begins a step.
  event,     // Time, which kind, and its fields.
  snapshot,  // Weight, trigger, block, and the snapshot as wire.h has it.
  call,      // Journal::Call.
  // The question, how often this step had asked it before, and the answer. It holds until the next.
  answer,
  binary,  // Path and bytes. An answer about an image counts these, from 1.
  header,
};

template <typename... Fields>
void put(std::string& out, const Fields&... fields) {
  const auto put_one = [&]<typename Field>(const Field& field) {
    if constexpr (std::is_convertible_v<Field, std::string_view>) {
      put(out, field.size());
      out.append(field);
    } else {
      const auto word = static_cast<uint64_t>(field);
      out.append(reinterpret_cast<const char*>(&word), sizeof word);
    }
  };
  (put_one(fields), ...);
}

// Throws EndOfData. A string_view borrows from `in`.
template <typename... Fields>
void get(ByteReader& in, Fields&... fields) {
  const auto get_one = [&]<typename Field>(Field& field) {
    if constexpr (std::is_convertible_v<Field, std::string_view>) {
      field = as_text(in.take(in.u64()));
    } else {
      field = static_cast<Field>(in.u64());
    }
  };
  (get_one(fields), ...);
}

inline auto fields_of(MapEvent& e) {
  return std::tie(e.pid, e.start, e.end, e.file_offset, e.path, e.inode, e.build_id, e.uncertain,
                  e.inode_generation);
}
inline auto fields_of(ForkEvent& e) { return std::tie(e.pid, e.tid, e.parent_pid, e.parent_tid); }
inline auto fields_of(NameEvent& e) { return std::tie(e.pid, e.tid, e.name, e.exec); }
inline auto fields_of(ExitEvent& e) { return std::tie(e.pid, e.tid); }
inline auto fields_of(SwitchEvent& e) { return std::tie(e.pid, e.tid, e.to); }
inline auto fields_of(UnsampledEvent& e) { return std::tie(e.pid, e.tid, e.time, e.reason); }
inline auto fields_of(LossEvent& e) { return std::tie(e.count, e.reason); }
inline auto fields_of(NoteEvent& e) { return std::tie(e.text, e.pid); }
inline auto fields_of(MissedHitsEvent& e) { return std::tie(e.pid, e.weight, e.reason); }
inline auto fields_of(FreeEvent& e) { return std::tie(e.pid, e.block); }
inline auto fields_of(Header& h) { return std::tie(h.event, h.capture, h.period, h.start); }

template <typename Row>
void put_fields(std::string& out, Row row) {
  std::apply([&](const auto&... fields) { put(out, fields...); }, fields_of(row));
}
template <typename Row>
Row get_fields(ByteReader& in) {
  Row row;
  std::apply([&](auto&... fields) { get(in, fields...); }, fields_of(row));
  return row;
}

// The questions that Machine's own functions stand for.
inline std::string question_of(std::string_view what, uint64_t which, uint64_t whose = 0) {
  std::string question(what);
  put(question, which, whose);
  return question;
}
inline constexpr std::string_view kMemoryQuestion = "--alloc";
inline std::string clock_question(clockid_t clock) { return question_of("clock", clock); }
inline std::string page_question(uint32_t tid, Address page) { return question_of("page", page, tid); }
inline std::string kernel_question(Address address) { return question_of("kernel", address); }

}  // namespace hotline::frozen
