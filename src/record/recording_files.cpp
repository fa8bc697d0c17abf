#include "record/recording_files.h"

#include <absl/time/time.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/origin.h"
#include "base/text.h"
#include "profile/measure.h"
#include "profile/memory.h"
#include "profile/outcome.h"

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
  current_ =
      std::make_unique<File>(options_.rotating ? with_time_stamp(options_.path, last_stamp_) : options_.path);
}

void RecordingFiles::start() {
  current_->output.publish(OutputFile::Earlier::keep_as_old);
  if (!options_.keep) return;
  written_.push_back({current_->output.path()});
  remove_surplus();
}

void RecordingFiles::note_state(const File& file, bool is_finished) {
  const auto written = std::ranges::find(written_, file.output.path(), &Written::path);
  if (written != written_.end())
    *written = {file.output.path(), !file.summed.empty() || file.measures.any(), is_finished};
  remove_surplus();
}

// Files without samples go first, and push out none that has some: a service may be down for long.
void RecordingFiles::remove_surplus() {
  while (options_.keep && written_.size() > *options_.keep) {
    auto surplus = std::ranges::find_if(
        written_, [](const Written& each) { return each.is_finished && !each.has_samples; });
    if (surplus == written_.end() && !written_.back().has_samples) return;
    if (surplus == written_.end()) surplus = written_.begin();
    unlink(surplus->path.c_str());
    written_.erase(surplus);
  }
}

// The command may have moved our file, or removed it, as `make clean` does.
std::string RecordingFiles::File::find_or_restore() const {
  const std::string& path = output.path();
  const std::string ours = fmt::format("/proc/self/fd/{}", output.fd());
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

void RecordingFiles::File::write(std::string_view bytes) {
  try {
    output.write(bytes);
    mark_recorded_here(output.fd());
  } catch (const SystemError& error) {
    fail(
        "{}; recording has stopped, and what came before can be read; free some space, or name another place "
        "with -o",
        error.what());
  }
}

RecordingFiles::File& RecordingFiles::current_file(const Profile& profile) {
  if (!current_) {
    open_next(profile.header.start);
    start();
  }
  return *current_;
}

void RecordingFiles::File::add_up(Profile& profile) {
  sums.add(profile, profile.samples, summed);
  // The nanoseconds are only the timer's jitter, and would be a tenth of the file.
  for (Sample& sample : profile.samples) sample.time -= sample.time % kMicrosecond;
  for (const Loss& loss : profile.losses) losses[loss.reason] += loss.count;
  measures.add(profile);
  for (Measure& measure : profile.measures) {
    for (Sample& sample : measure.samples) sample.time -= sample.time % kMicrosecond;
  }
}

void RecordingFiles::update(Profile& profile) {
  File& file = current_file(profile);
  if (options_.measures_memory) measure_named(profile, kAllocMeasure, kBytes);
  file.add_up(profile);
  file.writer.flush(profile, revisions_);
  note_state(file, false);
}

void RecordingFiles::finish(Profile profile) {
  if (aside_.empty()) current_file(profile), set_aside();
  const std::unique_ptr<File> file = std::move(aside_.front());
  aside_.pop_front();
  if (options_.measures_memory) measure_named(profile, kAllocMeasure, kBytes);
  file->add_up(profile);
  if (options_.outcome) merge_outcome(profile.outcome, options_.outcome());
  file->writer.finish(profile, revisions_);
  note_state(*file, true);
  const bool is_kept =
      !options_.keep || std::ranges::count(written_, file->output.path(), &Written::path) != 0;
  profile.samples = std::move(file->summed);
  for (const auto& [reason, count] : file->losses)
    profile.losses.push_back({.count = count, .reason = reason});
  file->measures.move_into(profile.measures);
  on_finished_(std::move(profile), is_kept ? file->find_or_restore() : "");
}

}  // namespace hotline
