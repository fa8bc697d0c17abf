#pragma once

#include <libdeflate.h>

#include <algorithm>
#include <protozero/varint.hpp>
#include <type_traits>

#include "profile/recording.h"

// What the writer and the reader of recordings agree on. docs/format.md describes it in words.
// Every number here is stored in files: only append.

namespace hotline::recording {

inline constexpr std::string_view kMagic = "\x89HOTLINE";
inline constexpr uint32_t kVersion = 1;

inline constexpr uint64_t kMaxChunkSize = uint64_t{256} << 20;
// A chunk that compresses better than this is padded, so that a small file never needs much memory.
inline constexpr uint64_t kMaxExpansion = 32;

inline uint32_t checksum(Bytes bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

struct ChunkHead {
  uint32_t stored_size = 0;
  uint32_t plain_size = 0;
  uint32_t stored_checksum = 0;
  uint32_t own_checksum = 0;  // Tells a damaged size from a file that is merely cut short.

  uint32_t expected_checksum() const {
    return checksum({reinterpret_cast<const uint8_t*>(this), offsetof(ChunkHead, own_checksum)});
  }
};

enum HeaderField : uint32_t { kUnit = 1, kEvent, kCapture, kPeriod, kStart, kWall, kEventPeriod };
enum ProgressField : uint32_t { kDuration = 1, kCpuTime };
enum OutcomeField : uint32_t { kEnd = 1, kCode, kUncounted, kSetting };
enum FactField : uint32_t { kFactName = 1, kFactValue };

// A batch of rows keeps its columns in the fields from 1 up. Column 1 is always there.
enum BatchField : uint32_t {
  kFirstColumn = 1,
  kChildCounts = 100,  // How many rows of kChildren belong to each row.
  kChildren = 101,
  kReplaces = 102,  // The id of the process, thread or location that the batch's one row renames.
  kMeasureName = 103,
  kMeasureUnit = 104,
};

enum class Coding {
  plain,
  delta,  // From the row before.
  // For ids, which are often those of rows that were just added: one a little above the highest so far
  // is stored as that step, and any other as itself plus kSteps.
  recent,
};

// Turns one column's values into the numbers that are stored, or back.
class ColumnCoder {
 public:
  ColumnCoder(Coding coding, bool is_signed) : coding_(coding), is_signed_(is_signed) {}

  uint64_t encode(uint64_t value) {
    const uint64_t step = value - base_;
    follow(value);
    if (coding_ == Coding::recent) return step < kSteps ? step : value + kSteps;
    return is_zigzag() ? protozero::encode_zigzag64(static_cast<int64_t>(step)) : value;
  }

  uint64_t decode(uint64_t stored) {
    if (coding_ == Coding::recent) return follow(stored < kSteps ? base_ + stored : stored - kSteps);
    return follow(is_zigzag() ? base_ + static_cast<uint64_t>(protozero::decode_zigzag64(stored)) : stored);
  }

 private:
  static constexpr uint64_t kSteps = 64;

  bool is_zigzag() const { return coding_ == Coding::delta || is_signed_; }
  uint64_t follow(uint64_t value) {
    if (coding_ != Coding::plain) base_ = coding_ == Coding::delta ? value : std::max(base_, value);
    return value;
  }

  Coding coding_;
  bool is_signed_;
  uint64_t base_ = 0;
};

// Calls `column(field, member, coding)` for each column of Row.
template <typename Row, typename Visitor>
void for_each_column(Visitor&& column) {
  using enum Coding;
  if constexpr (std::is_same_v<Row, Module>) {
    column(1, &Row::path, delta);
    column(2, &Row::build_id, delta);
  } else if constexpr (std::is_same_v<Row, Function>) {
    column(1, &Row::name, delta);
    column(2, &Row::file, plain);
    column(3, &Row::start_line, plain);
    column(4, &Row::module, plain);
    column(5, &Row::runtime, plain);
    column(6, &Row::origin, plain);
  } else if constexpr (std::is_same_v<Row, Frame>) {
    column(1, &Row::function, plain);
    column(2, &Row::file, plain);
    column(3, &Row::line, plain);
    column(4, &Row::kind, plain);
    column(5, &Row::inlined, plain);
    column(6, &Row::bytecode_index, plain);
    column(7, &Row::opcode, plain);
    column(8, &Row::handler, plain);
    column(9, &Row::column, plain);
  } else if constexpr (std::is_same_v<Row, Location>) {
    column(1, &Row::module, plain);
    column(2, &Row::address, delta);
  } else if constexpr (std::is_same_v<Row, Stack>) {
    column(1, &Row::caller, recent);
    column(2, &Row::location, recent);
    column(3, &Row::vm_frame, plain);
  } else if constexpr (std::is_same_v<Row, Process>) {
    column(1, &Row::pid, delta);
    column(2, &Row::name, plain);
    column(3, &Row::program, plain);
    column(4, &Row::executable, plain);
  } else if constexpr (std::is_same_v<Row, Thread>) {
    column(1, &Row::process, delta);
    column(2, &Row::tid, delta);
    column(3, &Row::name, plain);
  } else if constexpr (std::is_same_v<Row, Sample>) {
    column(1, &Row::stack, recent);
    column(2, &Row::time, delta);
    column(3, &Row::weight, plain);
    column(4, &Row::thread, plain);
    column(5, &Row::task, plain);
    column(6, &Row::state, plain);
    column(7, &Row::wait, plain);
    column(8, &Row::label, plain);
    column(9, &Row::owner, plain);
  } else if constexpr (std::is_same_v<Row, Instruction>) {
    column(1, &Row::index, delta);
    column(2, &Row::line, delta);
    column(3, &Row::opcode, plain);
    column(4, &Row::operands, plain);
    column(5, &Row::handler, plain);
  } else if constexpr (std::is_same_v<Row, Body>) {
    column(1, &Row::function, delta);
  } else if constexpr (std::is_same_v<Row, CallCount>) {
    column(1, &Row::function, delta);
    column(2, &Row::calls, plain);
  } else if constexpr (std::is_same_v<Row, CodeEvent>) {
    column(1, &Row::time, delta);
    column(2, &Row::process, delta);
    column(3, &Row::module, plain);
    column(4, &Row::start, delta);
    column(5, &Row::size, plain);
    column(6, &Row::file_offset, plain);
    column(7, &Row::unloaded, plain);
  } else if constexpr (std::is_same_v<Row, Mark>) {
    column(1, &Row::time, delta);
    column(2, &Row::thread, plain);
    column(3, &Row::text, plain);
  } else if constexpr (std::is_same_v<Row, Withdrawal>) {
    column(1, &Row::draft, delta);
  } else {
    static_assert(std::is_same_v<Row, Loss>);
    column(1, &Row::time, delta);
    column(2, &Row::count, plain);
    column(3, &Row::reason, plain);
  }
}

// The rows that a row holds.
constexpr auto children_member(const Location*) { return &Location::frames; }
constexpr auto children_member(const Body*) { return &Body::instructions; }

template <typename Row>
concept HasChildren = requires(const Row* row) {
  children_member(row);
};

}  // namespace hotline::recording
