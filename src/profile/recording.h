#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "profile/revisions.h"

namespace hotline {

// Appends a growing profile to a recording, a chunk at a time. See docs/format.md.
class RecordingWriter {
 public:
  using Output = std::function<void(std::string_view bytes)>;

  // Writes the first bytes at once, so that the file is a recording even if no flush ever comes.
  explicit RecordingWriter(Output output);
  ~RecordingWriter();

  // Writes what `profile` has gained since the last call, with renamed threads and processes and the
  // current duration and CPU time. Takes all samples, bodies, call counts, code events, marks and
  // losses out of it, so that a long recording does not hold them in memory. A long-lived thread's or
  // process's new name may wait for its next sample, or for finish().
  void flush(Profile& profile, const Revisions& revisions = {});
  // As flush(), then marks the recording as whole.
  void finish(Profile& profile, const Revisions& revisions = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// What a file held. Without its tail it only gains a note; `damage` gives the offset and the cause
// of anything worse, and the profile is what precedes that.
struct ReadResult {
  Profile profile;
  std::string damage;
};

// The values are the field numbers in a chunk: only append.
enum class RecordKind : uint32_t {
  header = 1,
  strings,
  modules,
  functions,
  locations,
  stacks,
  processes,
  threads,
  samples,
  bodies,
  call_counts,
  code_events,
  marks,
  losses,
  notes,
  progress,
  end,
  measure,
  outcome,
  renamed_location,
  drafts,
  withdrawals,
};
inline constexpr RecordKind kLastRecordKind = RecordKind::withdrawals;

// A record that has just been read, and the rows of its table or list that it filled.
struct RecordRead {
  uint64_t chunk_offset = 0;
  RecordKind kind{};
  size_t first_row = 0;
  size_t row_count = 0;
  size_t measure = 0;  // For that kind: the one whose samples those rows are.
};
using RecordObserver = std::function<void(const Profile&, const RecordRead&)>;

// Bodies are most of many a recording. A reader needs only those of the functions whose names hold this text;
// without a text, none.
using WantedBodies = std::optional<std::string>;

bool is_recording(Bytes bytes);
// Throws only for a recording of a later version.
ReadResult read_recording(Bytes bytes, const RecordObserver& observer = {}, const WantedBodies& bodies = "");

}  // namespace hotline
