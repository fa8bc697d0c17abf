#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/output_file.h"
#include "profile/recording.h"
#include "record/naming_thread.h"

namespace hotline {

// Writes a recording to its file, or with rotation to one file for each interval.
class RecordingFiles final : public ProfileConsumer {
 public:
  struct Options {
    std::string path;
    bool rotating = false;  // Then "NAME.hotline" gives "NAME.20270101T120000Z.hotline".
    std::optional<uint32_t> keep;
  };
  // Gets each finished profile, with the samples that differ only in time added up. `path` is
  // where its file is now; empty if it was not kept.
  using Listener = std::function<void(Profile profile, const std::string& path)>;

  // Throws now if the file cannot be made, but touches no earlier one until start().
  RecordingFiles(Options options, Listener on_finished);
  void start();

  void update(Profile& profile) override;
  void finish(Profile profile) override;

 private:
  using SampleKey = std::tuple<StackId, ThreadId, StringId, ThreadState, WaitKind, StringId>;

  struct Written {
    std::string path;
    bool has_samples = false;
  };

  void open_next(Nanoseconds start);
  void before_write(Profile& profile);
  void write(std::string_view bytes);
  void remove_surplus();
  std::string find_or_restore() const;

  Options options_;
  Listener on_finished_;
  std::optional<OutputFile> file_;
  std::optional<RecordingWriter> writer_;
  std::deque<Written> written_;  // Only with `keep`, and only ever files of this run.
  uint64_t last_stamp_ = 0;
  absl::flat_hash_map<SampleKey, int64_t> weights_;
  absl::flat_hash_map<StringId, uint64_t> losses_;
};

}  // namespace hotline
