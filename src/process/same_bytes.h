#pragma once

#include "base/file_time.h"
#include "base/mapped_file.h"

namespace hotline {

// Any program can claim a build id, so only equal files may stand in for each other. Two files that are
// larger than `most_compared` are taken to differ.
inline bool has_same_bytes(const MappedFile& one, const MappedFile& other,
                           uint64_t most_compared = UINT64_MAX) {
  const struct stat& status = one.status();
  if (status.st_ino != 0 && status.st_ino == other.status().st_ino && status.st_dev == other.status().st_dev)
    return !was_written_between(status, other.status());
  if (one.bytes().size() > most_compared) return false;
  const bool is_same = as_text(one.bytes()) == as_text(other.bytes());
  other.release_prefix(SIZE_MAX);
  return is_same;
}

}  // namespace hotline
