#include "record/recording_files.h"

#include <absl/time/time.h>

#include <filesystem>

#include "base/error.h"
#include "base/origin.h"

namespace hotline {
namespace {

std::string with_time_stamp(std::filesystem::path path, uint64_t second) {
  const std::string stamp = absl::FormatTime(
      "%Y%m%dT%H%M%SZ", absl::FromUnixSeconds(static_cast<int64_t>(second)), absl::UTCTimeZone());
  return path.replace_filename(path.stem().string() + "." + stamp + path.extension().string());
}

}  // namespace

RecordingFiles::RecordingFiles(Options options, Listener on_finished)
    : options_(std::move(options)), on_finished_(std::move(on_finished)) {
  open_next(clock_now(CLOCK_REALTIME));
}

void RecordingFiles::open_next(Nanoseconds start) {
  // No two files get one name, even if the clock is set back.
  last_stamp_ = std::max(start / kSecond, last_stamp_ + 1);
  file_.emplace(options_.rotating ? with_time_stamp(options_.path, last_stamp_) : options_.path);
  writer_.emplace([this](std::string_view bytes) { write(bytes); });
}

void RecordingFiles::start() {
  file_->publish(OutputFile::Earlier::keep_as_old);
  written_.push_back(file_->path());
  // Only ever files of this run.
  for (; written_.size() > options_.keep.value_or(1); written_.pop_front()) {
    if (options_.keep) unlink(written_.front().c_str());
  }
}

void RecordingFiles::write(std::string_view bytes) {
  try {
    file_->write(bytes);
    mark_recorded_here(file_->fd());
  } catch (const SystemError& error) {
    fail(
        "{}; recording has stopped, and what came before can be read; free some space, or name another place "
        "with -o",
        error.what());
  }
}

void RecordingFiles::before_write(Profile& profile) {
  if (!writer_) {
    open_next(profile.header.start);
    start();
  }
  for (const Sample& sample : profile.samples)
    weights_[{sample.stack, sample.thread, sample.task, sample.state}] += sample.weight;
  // The nanoseconds are only the timer's jitter, and would be a tenth of the file.
  for (Sample& sample : profile.samples) sample.time -= sample.time % kMicrosecond;
  for (const Loss& loss : profile.losses) losses_[loss.reason] += loss.count;
}

void RecordingFiles::update(Profile& profile) {
  before_write(profile);
  writer_->flush(profile);
}

void RecordingFiles::finish(Profile profile) {
  before_write(profile);
  writer_->finish(profile);
  writer_.reset();
  for (const auto& [key, weight] : std::exchange(weights_, {})) {
    const auto [stack, thread, task, state] = key;
    profile.samples.push_back(
        {.weight = weight, .stack = stack, .thread = thread, .task = task, .state = state});
  }
  for (const auto& [reason, count] : std::exchange(losses_, {}))
    profile.losses.push_back({.count = count, .reason = reason});
  on_finished_(std::move(profile), file_->path());
}

}  // namespace hotline
