#pragma once

#include <span>

#include "profile/packed_rows.h"
#include "profile/protobuf_fields.h"
#include "profile/recording/layout.h"
#include "profile/recording/varint_column.h"
#include "profile/weight.h"

namespace hotline::recording {

// Empty if the batch has no such field.
inline std::string_view find_field(std::string_view batch, uint32_t field) {
  protozero::pbf_reader fields = fields_of(batch);
  return fields.next(field) ? bytes_field(fields) : std::string_view{};
}

template <typename Id, typename Row>
uint32_t last_id(const Table<Id, Row>& table) {
  return table.size() - 1;
}

// Apart, so that a column's loop keeps its numbers in registers.
[[noreturn, gnu::noinline]] inline void fail_reference(uint64_t number, uint64_t last) {
  fail("it refers to number {}, but the last is {}", number, last);
}

// Turns a recording's batches into rows. Throws unless they refer only to what the profile has.
class BatchDecoder {
 public:
  BatchDecoder(const Profile& profile, PackedRows& packed) : profile_(profile), packed_(packed) {}

  void add_strings(std::string_view batch) {
    for (protozero::pbf_reader fields = fields_of(packed_.text_blocks.emplace_back(batch));
         fields.next(kFirstColumn);) {
      if (packed_.texts.size() == INT32_MAX) fail("a table has more than {} rows", INT32_MAX);
      packed_.texts.add(bytes_field(fields));
    }
    uses_.resize(packed_.texts.size());
  }

  // Empties those that no decoded row refers to.
  void drop_unused_strings() {
    uses_.resize(packed_.texts.size());
    for (uint32_t id = 0; id < uses_.size(); ++id) {
      std::string_view& text = packed_.texts[StringId{id}];
      text = {text.data(), text.size() * uses_[id].is_used};
    }
  }

  // Of each of a batch's `count` locations, which decode() leaves without.
  std::vector<std::span<const Frame>> decode_frames(std::string_view batch, size_t count) {
    auto frames = share_out<Frame>(
        packed_.frame_blocks.emplace_back(decode<Frame>(find_field(batch, kChildren))), batch, count);
    if (std::ranges::any_of(frames, &std::span<const Frame>::empty)) fail("a location has no frames");
    return frames;
  }

  template <typename Row>
  std::vector<Row> decode(std::string_view batch) {
    std::vector<Row> rows;
    if constexpr (std::is_same_v<Row, std::string>) {
      for (protozero::pbf_reader fields = fields_of(batch); fields.next(kFirstColumn);) {
        rows.emplace_back(bytes_field(fields));
      }
    } else {
      rows = decode_columns<Row>(batch);
      if constexpr (std::is_same_v<Row, Body>) decode_instructions(batch, rows);
      check(std::span<const Row>(rows));
    }
    return rows;
  }

  template <typename Row>
  std::vector<Row> decode_columns(std::string_view batch) {
    std::vector<Row> rows(Column(find_field(batch, kFirstColumn)).size());
    for_each_column<Row>([&](uint32_t field, auto member, Coding coding) {
      decode_column(Column(find_field(batch, field)), rows, member, coding);
    });
    return rows;
  }

 private:
  template <typename Row, typename Value>
  void decode_column(Column column, std::vector<Row>& rows, Value Row::*member, Coding coding) {
    if (column.at_end()) return;
    const uint64_t largest = largest_value<Row, Value>();
    ColumnCoder coder(coding, std::is_signed_v<Value>);
    const bool is_short = column.bytes_left() < rows.size() + rows.size() / 8;
    for (Row& row : rows) {
      uint64_t value = coder.decode(is_short ? column.take_short() : column.take());
      if (value > largest) [[unlikely]] {
        // A byte-sized enumeration may have gained values since; they read as its first.
        if (sizeof(Value) > 1) fail_reference(value, largest);
        value = 0;
      }
      row.*member = static_cast<Value>(value);
      if constexpr (std::is_same_v<Value, StringId>) uses_[value].is_used = true;
    }
    if (!column.at_end()) fail("its columns differ in length");
  }

  template <typename Child>
  static std::vector<std::span<const Child>> share_out(std::span<const Child> children,
                                                       std::string_view batch, size_t rows) {
    std::vector<std::span<const Child>> shares(rows);
    Column counts(find_field(batch, kChildCounts));
    for (std::span<const Child>& share : shares) {
      const uint64_t count = counts.take_short();
      if (count > children.size()) fail("it lacks frames or instructions");
      share = children.first(count);
      children = children.subspan(count);
    }
    return shares;
  }

  void decode_instructions(std::string_view batch, std::vector<Body>& rows) {
    const std::vector<Instruction> all = decode<Instruction>(find_field(batch, kChildren));
    const auto shares = share_out<Instruction>(all, batch, rows.size());
    for (size_t i = 0; i < rows.size(); ++i) rows[i].instructions.assign(shares[i].begin(), shares[i].end());
  }

  template <typename Row, typename Value>
  uint64_t largest_value() const {
    if (std::is_same_v<Value, StringId>) return last_id(packed_.texts);
    if (std::is_same_v<Value, ModuleId>) return last_id(profile_.modules);
    if (std::is_same_v<Value, FunctionId>) return last_id(profile_.functions);
    if (std::is_same_v<Value, LocationId>) return last_id(profile_.locations);
    if (std::is_same_v<Value, ProcessId>) return last_id(profile_.processes);
    if (std::is_same_v<Value, ThreadId>) return last_id(profile_.threads);
    // A caller may be in the same batch; check() sees to it.
    if (std::is_same_v<Value, StackId>)
      return std::is_same_v<Row, Stack> ? UINT32_MAX : last_id(profile_.stacks);
    if (std::is_same_v<Value, RuntimeKind>) return UINT8_MAX;  // The runtimes know their own numbers.
    if (std::is_same_v<Value, FrameKind>) return index_of(FrameKind::truncated);
    if (std::is_same_v<Value, ThreadState>) return index_of(ThreadState::waiting);
    if (std::is_same_v<Value, WaitKind>) return index_of(WaitKind::other);
    return std::is_same_v<Value, uint32_t> ? UINT32_MAX : UINT64_MAX;
  }

  template <typename Row>
  void check(std::span<const Row>) {}

  void check(std::span<const Stack> rows) {
    uint64_t id = profile_.stacks.size();
    for (const Stack& row : rows) {
      if (index_of(row.caller) >= id++) fail("a stack comes before its caller");
      if (row.location == LocationId::none) fail("a stack has no location");
    }
  }

  void check(std::span<const Sample> rows) {
    for (const Sample& row : rows) add_weight(total_weight_, row.weight);
  }

  struct Use {
    bool is_used = false;
  };

  const Profile& profile_;
  PackedRows& packed_;
  std::vector<Use> uses_{1};  // By string.
  int64_t total_weight_ = 0;
};

}  // namespace hotline::recording
