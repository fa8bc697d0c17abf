#pragma once

#include <optional>

#include "base/byte_reader.h"
#include "runtimes/jitmap/code_log.h"

namespace hotline::jitmap {

// jit-PID.dump: tools/perf/Documentation/jitdump-specification.txt in Linux.
class JitDump final : public CodeLog {
 public:
  static constexpr size_t kLongestRecord = 16 << 20;  // Not counting instructions.

  // The file's times count only if the samples too are on CLOCK_MONOTONIC.
  explicit JitDump(bool samples_are_monotonic) : has_usable_times_(samples_are_monotonic) {}

  void append(Bytes bytes, Window written) override;
  bool is_cut() const override { return !pending_.empty() || to_skip_ > 0; }
  uint64_t line_bias() const override;

 private:
  // Each gives the whole size of what starts at `reader`, or nothing if too little of it has come.
  std::optional<uint64_t> read_header(ByteReader reader);
  std::optional<uint64_t> read_record(ByteReader reader, Window written);
  void read_load(ByteReader& body, Window when);
  void read_move(ByteReader& body, Window when);

  bool has_usable_times_;
  bool has_header_ = false;
  bool is_from_v8_ = false;
  std::string pending_;
  uint64_t offset_ = 0;  // Of the next record.
  uint64_t to_skip_ = 0;
  uint64_t lowest_line_offset_ = UINT64_MAX;
  absl::flat_hash_map<Address, std::string> line_records_;  // They precede their code.
  size_t line_record_bytes_ = 0;
  absl::flat_hash_map<uint64_t, std::weak_ptr<const Code>> code_by_index_;
  uint64_t forgettings_seen_ = 0;
};

}  // namespace hotline::jitmap
