#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/bytes.h"
#include "profile/profile.h"

namespace hotline {

// Appends a growing profile to a recording, a chunk at a time. See docs/format.md.
class RecordingWriter {
 public:
  using Output = std::function<void(std::string_view bytes)>;

  explicit RecordingWriter(Output output);
  ~RecordingWriter();

  // Writes what `profile` has gained since the last call, with renamed threads and processes and the
  // current duration and CPU time. Takes the samples, bodies, call counts, code events, marks and
  // losses out of it, so that a long recording does not hold them in memory.
  void flush(Profile& profile);
  // As flush(), then marks the recording as whole.
  void finish(Profile& profile);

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

bool is_recording(Bytes bytes);
ReadResult read_recording(Bytes bytes);

}  // namespace hotline
