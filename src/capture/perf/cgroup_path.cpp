#include "capture/perf/cgroup_path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/error.h"
#include "base/files.h"

namespace hotline {
namespace {

UniqueFd open_directory(const std::string& path) {
  return UniqueFd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool is_cgroup(const UniqueFd& directory) {
  struct statfs system {};
  return fstatfs(directory.get(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

ino_t inode_of(const UniqueFd& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status.st_ino;
}

}  // namespace

CgroupPath::CgroupPath(std::string path)
    : path_(std::move(path)), creations_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  UniqueFd directory = open_directory(path_);
  if (!directory) fail_errno("cannot open the cgroup {}", path_);
  if (!is_cgroup(directory))
    fail("{} is no cgroup; name a folder of the cgroup2 tree, such as /sys/fs/cgroup/system.slice", path_);
  take(std::move(directory));
}

void CgroupPath::take(UniqueFd directory) {
  directory_ = std::move(directory);
  // Only for haste: follow() is called at every drain, so it also finds a parent that was made anew.
  inotify_add_watch(creations_.get(), (path_ + "/..").c_str(), IN_CREATE);
}

bool CgroupPath::follow() {
  std::ignore = read_to_end(creations_.get(), 1 << 20);
  UniqueFd directory = open_directory(path_);
  if (!is_cgroup(directory) || inode_of(directory) == inode_of(directory_)) return false;
  take(std::move(directory));
  return true;
}

}  // namespace hotline
