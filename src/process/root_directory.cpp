#include "process/root_directory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <filesystem>

#include "base/error.h"

namespace hotline {
namespace {

// Regular files of these can block a reader for ever, or change something by being read.
bool is_kernel_interface(int fd) {
  struct statfs system {};
  return fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
         system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC;
}

// Takes an O_PATH descriptor, whose opening had no effect on the file.
UniqueFd reopen_if_regular(const UniqueFd& handle) {
  struct stat status {};
  if (!handle || fstat(handle.get(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode) || is_kernel_interface(handle.get())) {
    errno = EINVAL;
    return {};
  }
  // O_NONBLOCK, so that a lease on the file cannot hold us up.
  return UniqueFd(
      open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::optional<MappedFile> map_or_nothing(UniqueFd fd, const std::string& path) {
  if (!fd) return std::nullopt;
  try {
    return MappedFile(std::move(fd), path);
  } catch (const SystemError& error) {
    errno = error.code();
    return std::nullopt;
  }
}

}  // namespace

RootDirectory::RootDirectory(const std::string& path)
    : fd_(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  struct statx status {};
  if (fd_ && statx(fd_.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) == 0) {
    identity_ = {status.stx_mnt_id, status.stx_ino};
  }
}

UniqueFd RootDirectory::open_handle(const std::string& path) const {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  UniqueFd handle;
  // EAGAIN: a rename somewhere raced with a ".." in the path.
  for (int attempt = 0; !handle && attempt < 4 && (attempt == 0 || errno == EAGAIN); ++attempt) {
    handle = UniqueFd(static_cast<int>(syscall(SYS_openat2, fd_.get(), path.c_str(), &how, sizeof how)));
  }
  return handle;
}

UniqueFd RootDirectory::open_regular(const std::string& path) const {
  return reopen_if_regular(open_handle(path));
}

std::vector<std::string> RootDirectory::list(const std::string& path, size_t most) const {
  const UniqueFd handle = open_handle(path);
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/self/fd/{}", handle.get()), error), end;
       entry != end && names.size() < most; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

std::optional<MappedFile> RootDirectory::map(const std::string& path) const {
  return map_or_nothing(open_regular(path), path);
}

std::optional<MappedFile> map_proc_link(const std::string& path) {
  return map_or_nothing(reopen_if_regular(UniqueFd(open(path.c_str(), O_PATH | O_CLOEXEC))), path);
}

}  // namespace hotline
