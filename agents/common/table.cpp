#include "common/table.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace hotline::count {

bool Table::start(const TableHeader& first) {
  file_ = results_.make_table_file();
  const size_t needed = std::max(std::exchange(reserved_, 0), sizeof first);
  if (!file_ || !reserve(needed) ||
      mmap(memory_, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_.get(), 0) != memory_) {
    return false;
  }
  header() = first;
  return true;
}

bool Table::reserve(size_t size) {
  if (size <= reserved_) return true;
  if (!within_file_limit(size) || posix_fallocate(file_.get(), 0, size) != 0) return false;
  reserved_ = size;
  return true;
}

void Table::abandon() {
  file_ = {};
  std::ignore = mmap(memory_, size_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

}  // namespace hotline::count
