#pragma once

#include <functional>

#include "process/target.h"
#include "runtimes/jitmap/code_log.h"

namespace hotline::jitmap {

// What a file must be like to be a process's own. Anyone can write to /tmp, and pids come round again.
struct Ownership {
  std::vector<uid_t> owners;
  // Both since the epoch.
  Nanoseconds process_start = 0;
  Nanoseconds latest_creation = UINT64_MAX;
};

// A perf map or a jitdump, followed as it grows.
class LogFile {
 public:
  using MakeLog = std::function<std::unique_ptr<CodeLog>()>;

  LogFile(Machine& machine, std::shared_ptr<const RootDirectory> root, std::string path, MakeLog make_log);

  // Reads what was written since the last call. `now` is UINT64_MAX for a process of the past.
  void update(const Ownership& ownership, Nanoseconds now);
  // The writer is gone.
  void finish();

  const std::string& path() const { return path_; }
  CodeLog& log() { return *log_; }
  uint64_t position() const { return position_; }
  // Whether more may yet be read from it.
  bool may_grow() const { return is_open_ && problem_.empty(); }
  bool is_damaged() const { return is_damaged_; }
  // Why it, or the rest of it, is not used.
  const std::string& problem() const { return problem_; }
  // Up to `size` bytes.
  std::string read_at(uint64_t offset, size_t size) const;

 private:
  void reopen(const Ownership& ownership);
  void start_over();
  std::string last_bytes_read() const;

  Machine& machine_;
  std::shared_ptr<const RootDirectory> root_;
  std::string path_;
  MakeLog make_log_;
  std::unique_ptr<CodeLog> log_;
  UniqueFd fd_;  // None in a replay.
  bool is_open_ = false;
  uint64_t inode_ = 0;
  uint64_t position_ = 0;
  std::string last_bytes_;  // If they change, the file was written anew.
  Nanoseconds last_update_ = 0;
  bool is_damaged_ = false;
  std::string problem_;
};

}  // namespace hotline::jitmap
