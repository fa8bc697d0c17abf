#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/output_file.h"
#include "profile/recording.h"
#include "profile/sample_sums.h"
#include "record/measure_sums.h"
#include "record/naming_thread.h"

namespace hotline {

// Writes a recording to its file, or with rotation to one file for each interval.
class RecordingFiles final : public ProfileConsumer {
 public:
  struct Options {
    std::string path;
    bool rotating = false;  // Then "NAME.hotline" gives "NAME.20270101T120000Z.hotline".
    std::optional<uint32_t> keep;
    bool measures_memory = false;
    std::function<Outcome()> outcome;  // Asked as each file ends.
  };
  // Gets each finished profile, with the samples that differ only in time added up. `path` is
  // where its file is now; empty if it was not kept.
  using Listener = std::function<void(Profile profile, const std::string& path)>;

  // Throws now if the file cannot be made, but touches no earlier one until start().
  RecordingFiles(Options options, Listener on_finished);
  void start();

  void revise(Revisions&& revisions) override { revisions_ = std::move(revisions); }
  void update(Profile& profile) override;
  void set_aside() override { aside_.push_back(std::move(current_)); }
  void finish(Profile profile) override;

 private:
  struct Written {
    std::string path;
    bool has_samples = false;
    bool is_finished = false;
  };

  struct File {
    explicit File(std::string path) : output(std::move(path)) {}
    void write(std::string_view bytes);
    void add_up(Profile& profile);
    std::string find_or_restore() const;

    OutputFile output;
    RecordingWriter writer{[this](std::string_view bytes) { write(bytes); }};
    SampleSums sums;
    std::vector<Sample> summed;
    absl::flat_hash_map<StringId, uint64_t> losses;
    MeasureSums measures;
  };

  void open_next(Nanoseconds start);
  File& current_file(const Profile& profile);
  void remove_surplus();
  void note_state(const File& file, bool is_finished);

  Options options_;
  Listener on_finished_;
  std::unique_ptr<File> current_;
  std::deque<std::unique_ptr<File>> aside_;
  Revisions revisions_;
  std::deque<Written> written_;  // Only with `keep`, and only ever files of this run.
  uint64_t last_stamp_ = 0;
};

}  // namespace hotline
