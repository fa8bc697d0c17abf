#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/clock.h"

namespace hotline::jitmap {

// One function as a JIT compiled it.
struct Code {
  struct Line {
    uint64_t offset = 0;  // Where its instructions start.
    uint32_t line = 0;    // 0 if it is not known.
    uint32_t file = 0;
  };

  std::string name;
  std::vector<std::string> files;
  std::vector<Line> lines;  // By offset.
  FileOffset bytes{};       // Where a jitdump has its instructions; else 0.
};

// The span of time in which something is known to have happened.
struct Window {
  Nanoseconds earliest = 0;
  Nanoseconds latest = UINT64_MAX;
};

// Code came to an address or, without `code`, left it.
struct LogEntry {
  Address start = 0;
  uint64_t size = 0;
  Window when;
  std::shared_ptr<const Code> code;
  bool was_sampled = false;
};

// What a JIT has put anywhere, since it reuses addresses. Past its budget it forgets, and then knows
// nothing of an address rather than something wrong.
class CodeTable {
 public:
  static constexpr size_t kUsualBudget = 64 << 20;

  void set_budget(size_t bytes) { budget_ = bytes; }
  // Grows whenever it forgets, which moves the entries and may free their code.
  uint64_t forgettings() const { return forgettings_; }

  // In the order in which they happened.
  void add(LogEntry logged);
  const std::vector<LogEntry>& all() const { return entries_; }

  // What may have been at `address` at `time`, newest first; several if the windows leave that open.
  // The result lasts until the next call.
  const std::vector<const LogEntry*>& at(Address address, Nanoseconds time);
  // The first code ever put at `address`, or null.
  const LogEntry* first_at(Address address);

 private:
  struct History {
    std::vector<uint32_t> entries;  // Newest first.
    bool is_cut = false;
  };

  void file(LogEntry logged);
  void forget();
  const History& history_of(Address address);

  size_t budget_ = kUsualBudget;
  size_t used_ = 0;
  uint64_t forgettings_ = 0;
  Nanoseconds forgotten_until_ = 0;
  std::vector<LogEntry> entries_;
  // An entry of under 2^N bytes is filed under N and its start / 2^N, so two files of each N can
  // hold an address.
  absl::flat_hash_map<std::pair<int, uint64_t>, std::vector<uint32_t>> by_block_;
  uint64_t size_classes_ = 0;
  absl::flat_hash_map<Address, History> histories_;
  std::vector<const LogEntry*> found_;
};

}  // namespace hotline::jitmap
