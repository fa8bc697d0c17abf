#include "runtimes/jitmap/log_file.h"

#include <fcntl.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/file_time.h"

namespace hotline::jitmap {
namespace {

constexpr size_t kReadSize = 1 << 18;
constexpr uint64_t kMostUnread = uint64_t{4} << 30;
constexpr uint64_t kFingerprintSize = 64;
// File times lag by up to a tick of the kernel's timer.
constexpr Nanoseconds kFileTimeLag = 20 * kMillisecond;

struct FileStatus {
  uint64_t error = ENOENT;
  uint64_t owner = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  Nanoseconds modified = 0;
  Nanoseconds created = 0;  // 0 if it is not known.
};

FileStatus status_of(const UniqueFd& fd) {
  struct statx status {};
  if (!fd || statx(fd.get(), "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
    return {.error = static_cast<uint64_t>(errno)};
  return {0,
          status.stx_uid,
          status.stx_ino,
          status.stx_size,
          to_nanoseconds(status.stx_mtime),
          (status.stx_mask & STATX_BTIME) != 0 ? to_nanoseconds(status.stx_btime) : 0};
}

FileStatus ask_for_status(Machine& machine, const std::string& question,
                          const std::function<FileStatus()>& find_out) {
  const std::string answer = machine.ask(question, [&] {
    const FileStatus status = find_out();
    return std::string(reinterpret_cast<const char*>(&status), sizeof status);
  });
  return answer.size() == sizeof(FileStatus) ? ByteReader(as_bytes(answer)).read<FileStatus>() : FileStatus{};
}

}  // namespace

LogFile::LogFile(Machine& machine, std::shared_ptr<const RootDirectory> root, std::string path,
                 MakeLog make_log)
    : machine_(machine),
      root_(std::move(root)),
      path_(std::move(path)),
      make_log_(std::move(make_log)),
      log_(make_log_()) {}

std::string LogFile::read_at(uint64_t offset, size_t size) const {
  return machine_.ask(fmt::format("{} bytes at {} of {}", size, offset, path_), [&] {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(pread(fd_.get(), bytes.data(), size, static_cast<off_t>(offset)), 0));
    return bytes;
  });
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

void LogFile::reopen(const Ownership& ownership) {
  UniqueFd fd;
  const FileStatus status = ask_for_status(machine_, "status of " + path_,
                                           [&] { return status_of(fd = root_->open_regular(path_)); });
  if (status.error == EACCES && !is_open_) problem_ = "it may not be read";
  if (status.error != 0) return;
  if (std::ranges::find(ownership.owners, status.owner) == ownership.owners.end()) {
    fd_ = {};
    is_open_ = false;
    problem_ = fmt::format("it belongs to another user ({})", status.owner);
    return;
  }
  if (is_open_ && status.inode == inode_) return;
  if (status.created > ownership.latest_creation) {
    problem_ = "it was made after the recording";
    return;
  }
  start_over();
  fd_ = std::move(fd);
  is_open_ = true;
  inode_ = status.inode;
  if (status.modified + kFileTimeLag < ownership.process_start) {
    // Some runtimes append to what they find; that part will count.
    position_ = status.size;
    last_bytes_ = last_bytes_read();
    problem_ = "an earlier process left it";
  }
}

void LogFile::update(const Ownership& ownership, Nanoseconds now) {
  const Window written{std::exchange(last_update_, now), now};
  reopen(ownership);
  if (!is_open_) return;
  if (last_bytes_read() != last_bytes_) start_over();
  if (is_damaged_) return;
  const uint64_t size =
      ask_for_status(machine_, "status of the open " + path_, [&] { return status_of(fd_); }).size;
  try {
    if (size > position_ + kMostUnread) fail("it is larger than the limit of {} GB", kMostUnread >> 30);
    while (position_ < size) {
      const std::string bytes = read_at(position_, std::min(kReadSize, size - position_));
      if (bytes.empty()) break;
      position_ += bytes.size();
      problem_.clear();
      log_->append(as_bytes(bytes),
                   {written.earliest, now == UINT64_MAX ? now : machine_.now(CLOCK_MONOTONIC)});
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
  if (!is_damaged_ && !ends_where_a_buffer_did) log_->finish({.latest = last_update_});
  fd_ = {};
  is_open_ = false;
}

}  // namespace hotline::jitmap
