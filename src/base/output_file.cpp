#include "base/output_file.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/files.h"
#include "base/user.h"

namespace hotline {
namespace {

// A shell gives /dev/fd/N for >(COMMAND).
std::optional<int> descriptor_named(absl::string_view path) {
  if (path == "/dev/stderr") return STDERR_FILENO;
  int number = STDOUT_FILENO;
  const bool is_descriptor = path == "-" || path == "/dev/stdout" ||
                             (absl::ConsumePrefix(&path, "/dev/fd/") && absl::SimpleAtoi(path, &number));
  return is_descriptor ? std::optional(number) : std::nullopt;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (const std::optional<int> inherited = descriptor_named(path_)) {
    fd_ = UniqueFd(fcntl(*inherited, F_DUPFD_CLOEXEC, 0));
    if (!fd_) fail_errno("cannot write {}", path_);
    return;
  }
  const std::filesystem::path parts(path_);
  name_ = parts.filename();
  directory_ = UniqueFd(
      open(parts.has_parent_path() ? parts.parent_path().c_str() : ".", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) fail_errno("cannot create {}", path_);
  if (open_in_place()) return;

  const std::string scratch_name = fmt::format(".hotline-{:08x}", std::random_device()());
  fd_ =
      UniqueFd(openat(directory_.get(), scratch_name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd_) fail_errno("cannot create {}", path_);
  scratch_name_ = scratch_name;
  // Some file systems have no owners to change; the file is still private.
  if (const auto user = sudo_user()) std::ignore = fchown(fd_.get(), user->uid, user->gid);
}

bool OutputFile::open_in_place() {
  const UniqueFd earlier(
      openat(directory_.get(), name_.empty() ? "." : name_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!earlier || fstat(earlier.get(), &status) != 0 || S_ISREG(status.st_mode)) return false;
  if (S_ISLNK(status.st_mode)) {
    fail("will not write {}: it is a symbolic link; remove it, or name another file with -o", path_);
  }
  if (!S_ISCHR(status.st_mode) && !(S_ISFIFO(status.st_mode) && status.st_uid == geteuid())) {
    fail("will not write {}: it is not a regular file; name another with -o", path_);
  }
  // Without O_NONBLOCK, a pipe that nobody reads would hang us here.
  fd_ = UniqueFd(open(fmt::format("/proc/self/fd/{}", earlier.get()).c_str(),
                      O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!fd_ || fcntl(fd_.get(), F_SETFL, 0) != 0) fail_errno("cannot open {}", path_);
  return true;
}

OutputFile::~OutputFile() {
  if (!scratch_name_.empty()) unlinkat(directory_.get(), scratch_name_.c_str(), 0);
}

void OutputFile::keep_earlier_as_old() {
  if (!scratch_name_.empty() &&
      renameat(directory_.get(), name_.c_str(), directory_.get(), (name_ + ".old").c_str()) != 0 &&
      errno != ENOENT) {
    fail_errno("cannot move the earlier {0} to {0}.old", path_);
  }
}

void OutputFile::publish(Earlier earlier) {
  if (scratch_name_.empty()) return;
  if (earlier == Earlier::keep_as_old) keep_earlier_as_old();
  const int directory = directory_.get();
  if (renameat(directory, scratch_name_.c_str(), directory, name_.c_str()) != 0) {
    fail_errno("cannot create {}", path_);
  }
  scratch_name_.clear();
}

void OutputFile::write(std::string_view bytes) { write_all(fd_.get(), bytes, path_); }

void write_output(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.publish(OutputFile::Earlier::replace);
}

}  // namespace hotline
