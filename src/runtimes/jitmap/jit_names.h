#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "runtimes/jitmap/log_file.h"
#include "unwind/late_names.h"

namespace hotline::jitmap {

// The names of one process's generated code, from its jitdump and else from its perf map.
class JitNames final : public LateNames {
 public:
  explicit JitNames(const Target& target);

  // The process has mapped this file to tell profilers of it.
  void add_dump(const std::string& path);
  bool has_dump() const { return dump_.has_value(); }
  bool has_log() const { return has_dump() || map_.may_grow(); }
  void process_ended();
  // The process is one of these VMs, whose code Hotline names by itself when it can.
  void set_known_vms(std::string names) { known_vms_ = std::move(names); }

  void catch_up() override;
  uint64_t version() const override { return version_; }
  const Site* site_at(Address address, Nanoseconds time, bool last_call) override;
  std::vector<std::string> take_notes() override;

  // Both as of the last catch_up().
  SiteFrames current_frames(Address address);
  std::vector<CodeRange> current_code();

 private:
  struct Answer {
    const Site* site = nullptr;
    bool may_change = false;
  };

  std::vector<LogFile*> files();
  Answer ask(LogFile& file, Address address, Nanoseconds time);
  bool is_still_in_memory(const LogFile& file, const LogEntry& logged);
  const Site& site_in(const LogEntry& logged, uint64_t offset);
  const Site& site_among(const std::vector<const LogEntry*>& candidates);

  Machine& machine_;
  uint32_t pid_;
  std::shared_ptr<const RootDirectory> root_;
  std::shared_ptr<const FileOrigin> origin_;
  Nanoseconds start_time_;
  Ownership ownership_;
  std::optional<LogFile> dump_;
  LogFile map_;
  std::string known_vms_;
  bool has_ended_ = false;
  bool is_finished_ = false;
  uint64_t version_ = 1;
  size_t unnamed_frames_ = 0;

  // Code that was compared with the process's memory since the last catch_up(); and all that ever differed.
  absl::flat_hash_set<std::pair<const Code*, Address>> in_memory_;
  absl::flat_hash_set<std::pair<const Code*, Address>> overwritten_;
  absl::node_hash_map<std::pair<const Code*, const Code::Line*>, Site> sites_;
  std::optional<Site> open_choice_;
  const Site unnamed_{unknown_frame("generated code")};
};

}  // namespace hotline::jitmap
