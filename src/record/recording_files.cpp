#include "record/recording_files.h"

#include <absl/time/time.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/origin.h"
#include "base/text.h"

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
  if (!options_.keep) return;
  written_.push_back({file_->path()});
  remove_surplus();
}

// Files without samples go first, and push out none that has some: a service may be down for long.
void RecordingFiles::remove_surplus() {
  while (options_.keep && written_.size() > *options_.keep) {
    const auto finished_end = written_.end() - (writer_ ? 1 : 0);
    auto surplus = std::ranges::find(written_.begin(), finished_end, false, &Written::has_samples);
    if (surplus == finished_end && !written_.back().has_samples) return;
    if (surplus == finished_end) surplus = written_.begin();
    unlink(surplus->path.c_str());
    written_.erase(surplus);
  }
}

// The command may have moved our file, or removed it, as `make clean` does.
std::string RecordingFiles::find_or_restore() const {
  const std::string& path = file_->path();
  const std::string ours = fmt::format("/proc/self/fd/{}", file_->fd());
  std::error_code error;
  if (path == "-" || !std::filesystem::is_regular_file(ours, error) ||
      std::filesystem::equivalent(ours, path, error))
    return path;
  if (std::filesystem::hard_link_count(ours, error) != 0) return std::filesystem::read_symlink(ours, error);
  try {
    const std::optional<std::string> bytes = read_file(ours, SIZE_MAX / 2);
    if (!bytes) fail_errno("cannot read it");
    OutputFile copy(path);
    copy.write(*bytes);
    mark_recorded_here(copy.fd());
    copy.publish(OutputFile::Earlier::keep_as_old);
    return path;
  } catch (const Error& failure) {
    say(fmt::format("{} was removed during the recording, and is lost: {}; name another place with -o", path,
                    failure.what()));
    return {};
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
    weights_[{sample.stack, sample.thread, sample.task, sample.state, sample.wait, sample.label}] +=
        sample.weight;
  if (options_.keep) written_.back().has_samples = !weights_.empty();
  // The nanoseconds are only the timer's jitter, and would be a tenth of the file.
  for (Sample& sample : profile.samples) sample.time -= sample.time % kMicrosecond;
  for (const Loss& loss : profile.losses) losses_[loss.reason] += loss.count;
}

void RecordingFiles::update(Profile& profile) {
  before_write(profile);
  writer_->flush(profile);
  remove_surplus();
}

void RecordingFiles::finish(Profile profile) {
  before_write(profile);
  writer_->finish(profile);
  writer_.reset();
  remove_surplus();
  const bool is_kept = !options_.keep || written_.back().path == file_->path();
  for (const auto& [key, weight] : std::exchange(weights_, {})) {
    const auto [stack, thread, task, state, wait, label] = key;
    profile.samples.push_back({.weight = weight,
                               .stack = stack,
                               .thread = thread,
                               .task = task,
                               .state = state,
                               .wait = wait,
                               .label = label});
  }
  for (const auto& [reason, count] : std::exchange(losses_, {}))
    profile.losses.push_back({.count = count, .reason = reason});
  on_finished_(std::move(profile), is_kept ? find_or_restore() : "");
}

}  // namespace hotline
