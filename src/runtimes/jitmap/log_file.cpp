#include "runtimes/jitmap/log_file.h"

#include <fcntl.h>

#include <algorithm>

#include "base/error.h"
#include "base/file_time.h"

namespace hotline::jitmap {
namespace {

constexpr size_t kReadSize = 1 << 18;
constexpr uint64_t kLargestLog = uint64_t{4} << 30;
constexpr uint64_t kFingerprintSize = 64;
// File times lag by up to a tick of the kernel's timer.
constexpr Nanoseconds kFileTimeLag = 20 * kMillisecond;

}  // namespace

LogFile::LogFile(std::shared_ptr<const RootDirectory> root, std::string path, MakeLog make_log)
    : root_(std::move(root)), path_(std::move(path)), make_log_(std::move(make_log)), log_(make_log_()) {}

std::string LogFile::read_at(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(fd_.get(), bytes.data(), size, static_cast<off_t>(offset)), 0));
  return bytes;
}

std::string LogFile::last_bytes_read() const {
  const uint64_t size = std::min(position_, kFingerprintSize);
  return read_at(position_ - size, size);
}

// Samples that are still waiting may need what the earlier file said.
void LogFile::start_over() {
  CodeTable table = std::move(log_->table());
  log_ = make_log_();
  log_->table() = std::move(table);
  position_ = 0;
  last_bytes_.clear();
  is_damaged_ = false;
  problem_.clear();
}

void LogFile::reopen(const Provenance& provenance) {
  UniqueFd fd = root_->open_regular(path_);
  struct statx status {};
  if (!fd && !fd_ && errno == EACCES) problem_ = "it may not be read";
  if (!fd || statx(fd.get(), "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) return;
  if (std::ranges::find(provenance.owners, status.stx_uid) == provenance.owners.end()) {
    fd_ = {};
    problem_ = fmt::format("it belongs to another user ({})", status.stx_uid);
    return;
  }
  if (fd_ && status.stx_ino == inode_) return;
  if ((status.stx_mask & STATX_BTIME) != 0 && to_nanoseconds(status.stx_btime) > provenance.latest_creation) {
    problem_ = "it was made after the recording";
    return;
  }
  start_over();
  fd_ = std::move(fd);
  inode_ = status.stx_ino;
  if (to_nanoseconds(status.stx_mtime) + kFileTimeLag < provenance.process_start) {
    // Some runtimes append to what they find; that part will count.
    position_ = status.stx_size;
    last_bytes_ = last_bytes_read();
    problem_ = "an earlier process left it";
  }
}

void LogFile::update(const Provenance& provenance, Nanoseconds now) {
  const Window written{std::exchange(last_update_, now), now};
  reopen(provenance);
  if (!fd_) return;
  if (last_bytes_read() != last_bytes_) start_over();
  struct stat status {};
  if (is_damaged_ || fstat(fd_.get(), &status) != 0) return;
  const auto size = static_cast<uint64_t>(status.st_size);
  try {
    if (size > kLargestLog) fail("it is larger than the limit of {} GB", kLargestLog >> 30);
    while (position_ < size) {
      const std::string bytes = read_at(position_, std::min(kReadSize, size - position_));
      if (bytes.empty()) break;
      position_ += bytes.size();
      problem_.clear();
      log_->append(as_bytes(bytes), {written.earliest, now == UINT64_MAX ? now : clock_now()});
    }
  } catch (const Error& error) {
    is_damaged_ = true;
    problem_ = error.what();
  }
  last_bytes_ = last_bytes_read();
}

void LogFile::finish() {
  // A map that people or a script wrote may lack its last line break.
  const bool ends_where_a_buffer_did = position_ % kPageSize == 0;
  if (!is_damaged_ && !ends_where_a_buffer_did && log_->table().all().size() < CodeTable::kMaxPlacements) {
    log_->finish({.latest = last_update_});
  }
  fd_ = {};
}

}  // namespace hotline::jitmap
