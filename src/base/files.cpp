#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/unique_fd.h"

namespace hotline {

std::optional<std::string> read_to_end(int fd, size_t limit) {
  std::string content;
  if (struct stat status{}; fstat(fd, &status) == 0 && status.st_size > 0)
    content.reserve(std::min<size_t>(status.st_size, limit) + 1);
  char block[1 << 16];
  while (content.size() <= limit) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
    if (count < 0) return std::nullopt;
    if (count == 0) return content;
    content.append(block, count);
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  return fd ? read_to_end(fd.get(), limit) : std::nullopt;
}

void write_all(int fd, std::string_view bytes, std::string_view name_for_errors) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) fail_errno("cannot write {}", name_for_errors);
    bytes.remove_prefix(count);
  }
}

}  // namespace hotline
