#include "jvm/results.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <numeric>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "formats/counts/wire.h"

namespace hotline::jvm {
namespace {

using namespace count;
using protozero::pbf_builder;

struct SolvedMethod {
  const CountedClass& counted;
  const java::Member& method;
  uint32_t id;
  uint32_t thread;
  MethodCounts counts;
};

// The threads of one method, and the methods of one class, come together.
void solve_all(const Harvest& harvest, Classes& classes,
               const std::function<void(const SolvedMethod&)>& visit) {
  for (const CountedClass* counted : classes.all()) {
    std::optional<java::ClassFile> file;
    for (uint32_t index = 0, id = counted->first_id; index < counted->counters.size(); ++index, ++id) {
      const auto activities = harvest.methods.find(id);
      if (activities == harvest.methods.end()) continue;
      if (!file) file.emplace(as_bytes(counted->original));
      const MethodSolver solver(*file, index, id);
      for (const auto& [thread, activity] : activities->second) {
        const SolvedMethod solved{*counted, file->methods()[index], id, thread,
                                  solver.counts(activity.counters, activity.frames)};
        if (!solved.counts.consistent) {
          classes.leave_out("their last steps, as a thread was still running them when it was stopped",
                            dotted(counted->name) + "." + std::string(solved.method.name));
        }
        visit(solved);
      }
    }
  }
}

std::string encode(const Harvest& harvest, Classes& classes) {
  std::string bytes;
  pbf_builder<Record> out(bytes);
  for (const ThreadName& thread : harvest.threads) {
    pbf_builder<ThreadField> record(out, Record::thread);
    record.add_uint32(ThreadField::tid, thread.tid);
    record.add_string(ThreadField::name, thread.name);
  }
  const CountedClass* written = nullptr;
  solve_all(harvest, classes, [&](const SolvedMethod& solved) {
    if (std::exchange(written, &solved.counted) != &solved.counted) {
      pbf_builder<ClassField> record(out, Record::java_class);
      record.add_uint32(ClassField::first_function, written->first_id);
      record.add_bytes(ClassField::bytes, written->original);
    }
    pbf_builder<CountsField> record(out, Record::counts);
    record.add_uint32(CountsField::thread, solved.thread);
    record.add_uint32(CountsField::function, solved.id);
    record.add_uint64(CountsField::calls, solved.counts.calls);
    record.add_packed_uint64(CountsField::instructions, solved.counts.instructions.begin(),
                             solved.counts.instructions.end());
  });
  for (const auto& [reason, names] : classes.uncounted()) {
    for (const auto& [name, absence] : names) add_uncounted(out, reason, name, absence);
  }
  out.add_bool(Record::end, true);
  return bytes;
}

std::string table(const Harvest& harvest, Classes& classes, bool total_only) {
  std::map<std::string, int64_t> methods;
  int64_t total = 0;
  solve_all(harvest, classes, [&](const SolvedMethod& solved) {
    const int64_t sum = std::reduce(solved.counts.instructions.begin(), solved.counts.instructions.end());
    total += sum;
    if (sum > 0)
      methods[fmt::format("{} {} {}", dotted(solved.counted.name), solved.method.name,
                          solved.method.descriptor)] += sum;
  });
  if (total_only) return fmt::format("{}\n", total);
  std::vector<std::pair<std::string, int64_t>> rows(methods.begin(), methods.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  std::string text;
  for (const auto& [name, sum] : rows) text += fmt::format("{:>15} {}\n", sum, printable(name));
  for (const auto& [reason, names] : classes.uncounted()) {
    std::string list;
    for (const auto& [name, absence] : names) list.append(list.empty() ? "" : ", ").append(name);
    text += printable(fmt::format("Not counted ({}): {}", reason, list)) + '\n';
  }
  return text + total_line(total, rows.size());
}

}  // namespace

Results::Results(const std::string& option, const std::string& program, const Settings& settings)
    : total_only_(option == "total"), in_folder_(option.ends_with('/')) {
  if (option.empty() || total_only_) return;
  char folder[PATH_MAX] = "";
  if (!option.starts_with('/') && getcwd(folder, sizeof folder) == nullptr)
    fail_errno("cannot create {}", option);
  path_ = option.starts_with('/') ? option : fmt::format("{}/{}", folder, option);
  if (in_folder_) path_ += fmt::format("java-XXXXXX{}", kResultsSuffix);
  const UniqueFd file(in_folder_
                          ? mkostemps(path_.data(), kResultsSuffix.size(), O_CLOEXEC)
                          : open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) fail_errno("cannot create {}", path_);
  std::string bytes = first_records(program);
  pbf_builder<Record> out(bytes);
  out.add_bool(Record::counts_follow, true);
  for (const auto& [name, value] : settings) add_setting(out, name, value);
  write_all(file.get(), bytes, path_);
}

void Results::append(std::string_view bytes) const {
  const UniqueFd file(open(path_.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
  if (!file && errno == ENOENT) return;  // `hotline count` ended before we did, and said so.
  if (!file) fail_errno("cannot write {}", path_);
  write_all(file.get(), bytes, path_);
}

void Results::write(const Harvest& harvest, Classes& classes) const {
  if (!path_.empty()) return append(encode(harvest, classes));
  write_all(STDERR_FILENO, table(harvest, classes, total_only_), "standard error");
}

void Results::write_exit_status(int status) const noexcept try {
  std::string bytes;
  pbf_builder<Record>(bytes).add_uint32(Record::exit_status, status & 0xff);
  if (!path_.empty()) append(bytes);
} catch (const std::exception&) {
  // The reader then says that the status is unknown.
}

}  // namespace hotline::jvm
