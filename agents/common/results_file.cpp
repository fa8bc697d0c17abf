#include "common/results_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "base/error.h"

namespace hotline::count {
namespace {

// The program finds its descriptors numbered as ever.
UniqueFd out_of_the_way(int fd) {
  constexpr int kHighNumber = 900;
  UniqueFd low(fd);
  if (!low) return low;  // With its errno.
  UniqueFd high(fcntl(fd, F_DUPFD_CLOEXEC, kHighNumber));
  return high ? std::move(high) : std::move(low);
}

}  // namespace

bool within_file_limit(size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

ResultsFile::ResultsFile(const std::string& folder, std::string_view runtime)
    : path_(fmt::format("{}{}-XXXXXX{}", folder, runtime, kResultsSuffix)),
      records_(out_of_the_way(mkostemps(path_.data(), kResultsSuffix.size(), O_APPEND | O_CLOEXEC))) {
  if (!records_ || !append(first_records(""))) fail_errno("cannot count in {}", folder);
  // It is held until this process and all its forks have ended.
  flock(records_.get(), LOCK_SH);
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
  protozero::pbf_builder<Record>(record).add_string(Record::note, text);
  return append(record);
}

bool ResultsFile::setting(std::string_view name, std::string_view value) const {
  std::string record;
  protozero::pbf_builder<Record> out(record);
  add_setting(out, name, value);
  return append(record);
}

bool ResultsFile::leave_out(std::string_view reason, std::string_view name, Absence absence) const {
  std::string record;
  protozero::pbf_builder<Record> out(record);
  add_uncounted(out, reason, name, absence);
  return append(record);
}

UniqueFd ResultsFile::make_table_file() const {
  std::string path = path_ + ".XXXXXX";
  return out_of_the_way(mkostemp(path.data(), O_CLOEXEC));
}

}  // namespace hotline::count
