#include "record/record_to_files.h"

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "profile/memory.h"
#include "report/summary.h"

namespace hotline {

// A shorter one is not worth a word about its lack of samples.
constexpr Nanoseconds kSilentRun = 100 * kMillisecond;

int record_to_files(const RecorderOptions& options, RecordingFiles::Options files,
                    const std::function<void(const Profile&)>& on_interval) {
  Recorder recorder(options);
  files.outcome = [&] { return recorder.outcome(); };
  files.measures_memory = options.capture.allocations;
  try {
    Profile latest;
    std::string latest_path;
    RecordingFiles output(files, [&](Profile profile, const std::string& path) {
      on_interval(profile);
      if (path.empty() && !has_any_sample(profile)) return;
      latest = std::move(profile);
      latest_path = path;
    });
    recorder.record(output, [&] { output.start(); });
    std::error_code error;
    const bool is_there = latest_path == "-" || std::filesystem::exists(latest_path, error);
    if (is_there)
      say(fmt::format("wrote {} ({}, captured with {})", latest_path,
                      files.rotating ? "the last interval" : fmt::format("{:.1f} s", 1e-9 * latest.duration),
                      latest.header.capture));
    if (!has_any_sample(latest) && latest.header.period != 0 && latest.duration > kSilentRun) {
      say("no samples: the target was hardly on a CPU; --wall shows where it waits");
    }
    print_summary(std::move(latest), latest_path, stderr);
    if (!is_there) fail("no file holds this recording");
  } catch (const Error& error) {
    // The command has done nothing wrong, and runs to its end.
    say(error.what());
    recorder.wait_for_command();
    return EXIT_FAILURE;
  }
  return recorder.wait_for_command();
}

}  // namespace hotline
