#include "base/origin.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/unique_fd.h"
#include "base/user.h"

namespace hotline {
namespace {

constexpr const char* kOriginAttribute = "user.hotline.origin";

// Empty unless it is a regular file of ours.
std::string origin_mark(int fd) {
  struct statx status {};
  if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) return {};
  const std::optional<User> invoker = sudo_user();
  const bool is_ours = status.stx_uid == geteuid() || (invoker && status.stx_uid == invoker->uid);
  if (!S_ISREG(status.stx_mode) || !is_ours) return {};
  return fmt::format("{} {}.{} {}.{} {}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec,
                     status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec, status.stx_size);
}

}  // namespace

void mark_recorded_here(int fd) {
  const std::string mark = origin_mark(fd);
  if (!mark.empty()) fsetxattr(fd, kOriginAttribute, mark.data(), mark.size(), 0);
}

bool was_recorded_here(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  const std::string expected = origin_mark(fd.get());
  char mark[128];
  const ssize_t size =
      getxattr(fmt::format("/proc/self/fd/{}", fd.get()).c_str(), kOriginAttribute, mark, sizeof mark);
  return size > 0 && expected == std::string_view(mark, size);
}

}  // namespace hotline
