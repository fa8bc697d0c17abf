#include "common/table.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace hotline::count {

bool Table::start(const UniqueFd& file, size_t number, const TableHeader& first) {
  file_ = file.get();
  offset_ = static_cast<off_t>(number * kTableSize);
  const size_t needed = std::max(std::exchange(reserved_, 0), sizeof first);
  if (!file || !reserve(needed) ||
      mmap(memory_, kTableSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_, offset_) != memory_) {
    return false;
  }
  header() = first;
  return true;
}

bool Table::reserve(size_t size) {
  if (size <= reserved_) return true;
  if (!within_file_limit(offset_ + size) || posix_fallocate(file_, offset_, size) != 0) return false;
  reserved_ = size;
  return true;
}

void Table::abandon() {
  file_ = -1;
  std::ignore = mmap(memory_, kTableSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

}  // namespace hotline::count
