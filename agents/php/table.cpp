#include "php/table.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "php/stubs.h"

namespace hotline::php {

bool Table::start(const UniqueFd& file, size_t number, const count::TableHeader& first) {
  file_ = file.get();
  offset_ = static_cast<off_t>(number * count::kTableSize);
  const size_t needed = std::max(std::exchange(reserved_, 0), sizeof first);
  if (!file || !reserve(needed) ||
      mmap(memory_, Stubs::kCountersSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_, offset_) !=
          memory_) {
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
  std::ignore = mmap(memory_, Stubs::kCountersSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

}  // namespace hotline::php
