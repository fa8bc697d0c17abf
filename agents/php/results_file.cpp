#include "php/results_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/error.h"

namespace hotline::php {
namespace {

// The program finds its descriptors numbered as ever.
UniqueFd out_of_the_way(int fd) {
  constexpr int kHighNumber = 900;
  UniqueFd low(fd);
  if (!low) return low;  // With its errno.
  UniqueFd high(fcntl(fd, F_DUPFD_CLOEXEC, kHighNumber));
  return high ? std::move(high) : std::move(low);
}

// Passing the limit would end the program with SIGXFSZ.
bool within_file_limit(size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

}  // namespace

ResultsFile::ResultsFile(const std::string& folder)
    : path_(fmt::format("{}php-XXXXXX{}", folder, count::kResultsSuffix)),
      records_(out_of_the_way(mkostemps(path_.data(), count::kResultsSuffix.size(), O_APPEND | O_CLOEXEC))) {
  if (!records_ || !append(count::first_records(""))) fail_errno("cannot count PHP in {}", folder);
}

bool ResultsFile::append(std::string_view records) const {
  const off_t end = lseek(records_.get(), 0, SEEK_END);
  if (end < 0 || !within_file_limit(end + records.size())) return false;
  if (write(records_.get(), records.data(), records.size()) == std::ssize(records)) return true;
  std::ignore = ftruncate(records_.get(), end);
  return false;
}

bool ResultsFile::note(const std::string& text) const {
  std::string record;
  protozero::pbf_builder<count::Record>(record).add_string(count::Record::note, text);
  return append(record);
}

bool ResultsFile::setting(std::string_view name, std::string_view value) const {
  std::string record;
  protozero::pbf_builder<count::Record> out(record);
  count::add_setting(out, name, value);
  return append(record);
}

bool ResultsFile::leave_out(std::string_view reason, std::string_view name) const {
  std::string record;
  protozero::pbf_builder<count::Record> out(record);
  count::add_uncounted(out, reason, name, count::Absence::accident);
  return append(record);
}

bool ResultsFile::start_table(void* memory, size_t size) {
  std::string path = path_ + ".XXXXXX";
  table_ = out_of_the_way(mkostemp(path.data(), O_CLOEXEC));
  const size_t needed = std::max(std::exchange(reserved_, 0), sizeof(count::TableHeader));
  return table_ && reserve_table(needed) &&
         mmap(memory, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, table_.get(), 0) == memory;
}

bool ResultsFile::reserve_table(size_t size) {
  if (size <= reserved_) return true;
  if (!within_file_limit(size) || posix_fallocate(table_.get(), 0, size) != 0) return false;
  reserved_ = size;
  return true;
}

}  // namespace hotline::php
