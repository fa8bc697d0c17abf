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

// The threads of one method come together, and mostly the methods of one class. Twins come after their
// callers.
class Solver {
 public:
  Solver(const Harvest& harvest, Classes& classes, std::function<void(const SolvedMethod&)> visit)
      : harvest_(harvest), classes_(classes), visit_(std::move(visit)) {}

  void run() {
    std::map<uint32_t, std::pair<const CountedClass*, uint32_t>> twins;  // By leaf, with their ids.
    for (const CountedClass* counted : classes_.all()) {
      uint32_t id = counted->options.first_id;
      for (uint32_t index = 0; index < counted->first_slots.size() - counted->twins.size(); ++index)
        solve(*counted, id++, {index});
      for (const Twin& twin : counted->twins) twins[twin.leaf] = {counted, id++};
    }
    for (const auto& [leaf, place] : twins) {
      const auto [counted, id] = place;
      solve(*counted, id, *std::ranges::find(counted->twins, leaf, &Twin::leaf));
    }
  }

 private:
  void solve(const CountedClass& counted, uint32_t id, Twin source) {
    static const Activity kIdle;
    std::map<uint32_t, const Activity*> activities;
    for (const auto& [thread, times] : returns_[source.leaf]) activities[thread] = &kIdle;
    if (const auto found = harvest_.methods.find(id); found != harvest_.methods.end()) {
      for (const auto& [thread, activity] : found->second) activities[thread] = &activity;
    }
    if (activities.empty()) return;
    if (std::exchange(parsed_, &counted) != &counted) file_.emplace(as_bytes(counted.original));
    const uint32_t first_id = counted.options.first_id;
    const MethodSolver solver(*file_, counted.options, id, counted.first_slots[id - first_id]);
    for (const auto& [thread, activity] : activities) {
      const int64_t returns = source.leaf != kNone ? returns_[source.leaf][thread] : 0;
      const SolvedMethod solved{counted, file_->methods()[source.method], first_id + source.method, thread,
                                solver.counts(activity->counters, activity->frames, returns)};
      for (const auto& [leaf, times] : solved.counts.returns) returns_[leaf][thread] += times;
      if (!solved.counts.consistent) {
        classes_.leave_out("their last steps, as a thread was still running them when it was stopped",
                           dotted(counted.name) + "." + std::string(solved.method.name));
      }
      visit_(solved);
    }
  }

  const Harvest& harvest_;
  Classes& classes_;
  std::function<void(const SolvedMethod&)> visit_;
  const CountedClass* parsed_ = nullptr;
  std::optional<java::ClassFile> file_;
  std::map<uint32_t, std::map<uint32_t, int64_t>> returns_;  // By leaf, then by thread.
};

std::string encode(const Harvest& harvest, Classes& classes) {
  std::string bytes;
  pbf_builder<Record> out(bytes);
  for (const ThreadName& thread : harvest.threads) {
    pbf_builder<ThreadField> record(out, Record::thread);
    record.add_uint32(ThreadField::tid, thread.tid);
    record.add_string(ThreadField::name, thread.name);
  }
  const CountedClass* written = nullptr;
  Solver(harvest, classes, [&](const SolvedMethod& solved) {
    if (std::exchange(written, &solved.counted) != &solved.counted) {
      pbf_builder<ClassField> record(out, Record::java_class);
      record.add_uint32(ClassField::first_function, written->options.first_id);
      record.add_bytes(ClassField::bytes, written->original);
    }
    pbf_builder<CountsField> record(out, Record::counts);
    record.add_uint32(CountsField::thread, solved.thread);
    record.add_uint32(CountsField::function, solved.id);
    record.add_uint64(CountsField::calls, solved.counts.calls);
    record.add_packed_uint64(CountsField::instructions, solved.counts.instructions.begin(),
                             solved.counts.instructions.end());
  }).run();
  for (const auto& [reason, names] : classes.uncounted()) {
    for (const auto& [name, absence] : names) add_uncounted(out, reason, name, absence);
  }
  out.add_bool(Record::end, true);
  return bytes;
}

std::string table(const Harvest& harvest, Classes& classes, bool total_only) {
  std::map<std::string, int64_t> methods;
  int64_t total = 0;
  Solver(harvest, classes, [&](const SolvedMethod& solved) {
    const int64_t sum = std::reduce(solved.counts.instructions.begin(), solved.counts.instructions.end());
    total += sum;
    if (sum > 0)
      methods[fmt::format("{} {} {}", dotted(solved.counted.name), solved.method.name,
                          solved.method.descriptor)] += sum;
  }).run();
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
