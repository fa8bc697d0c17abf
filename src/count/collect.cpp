#include "count/collect.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "formats/counts/reader.h"
#include "process/procfs.h"
#include "profile/outcome.h"

namespace hotline::count {
namespace {

// The command can write to the folder, and we may be root.
MappedFile open_result(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) fail_errno("cannot read {}", path);
  if (!S_ISREG(status.st_mode) || status.st_nlink != 1) fail("{} is not an agent's file", path);
  return {std::move(fd), path};
}

// Each agent's file, with the tables that are named after it.
std::map<std::string, std::vector<std::string>> list_results(const std::string& folder) {
  std::map<std::string, std::vector<std::string>> results;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    if (path.extension() == kResultsSuffix) {
      results.try_emplace(path);
    } else if (path.stem().extension() == kResultsSuffix) {
      results[path.parent_path() / path.stem()].push_back(path);
    }
  }
  return results;
}

bool is_pythons(const std::string& path) { return base_name(path).starts_with("python-"); }

// The helpers of multiprocessing end when they find that their parent has, which takes them a moment.
void wait_for_pythons(const std::string& folder) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  for (const auto& [path, tables] : list_results(folder)) {
    const UniqueFd file(is_pythons(path) ? open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                                         : -1);
    while (file && flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(2ms);
  }
}

// A fork may have become another program, which has nothing to count.
bool still_counts(uint32_t pid) {
  return std::ranges::any_of(read_maps(pid), [](const MapsEntry& entry) { return is_agent(entry.path); });
}

class Collector {
 public:
  Collector(uint32_t command, CountBuilder& counts) : command_(command), counts_(counts) {}

  void read(const std::string& path, const std::vector<std::string>& table_paths) {
    try {
      const MappedFile records = open_result(path);
      std::vector<MappedFile> files;
      std::vector<Bytes> tables;
      files.reserve(table_paths.size());
      tables.reserve(table_paths.size());
      for (const std::string& table : table_paths)
        tables.push_back(files.emplace_back(open_result(table)).bytes());
      const AgentResults results = read_results(records.bytes(), tables, counts_);
      for (const CountedProcess& process : results.processes)
        note_end(process, results.whole, is_pythons(path));
    } catch (const Error& error) {
      lose(fmt::format("{}; is the temporary folder full?", error.what()), std::string(base_name(path)));
    }
  }

  void note_missed(const MissedRuntimes::Starts& starts, const Agents& agents) {
    if (starts.unwritten > 0) {
      lose("the agent could not write its counts, as after a change of user or in a full folder",
           fmt::format("{} of the runtimes", starts.unwritten));
    }
    for (const auto& [path, times] : starts.without_agent)
      lose(why_without_agent(path, agents), times == 1 ? path : fmt::format("{} {} times", path, times));
  }

  void note_failures() {
    for (const auto& [how, times] : failures_) counts_.setting(how, std::to_string(times));
  }

  const std::set<uint32_t>& pids() const { return pids_; }

 private:
  static std::string why_without_agent(const std::string& path, const Agents& agents) {
    if (base_name(path).find("py") != std::string::npos)
      return "started without the agent, as with a cleared environment, or loaded by a program that was "
             "running";
    if (!path.ends_with("libjvm.so") && base_name(path) != "java")
      return "started without the agent, as with php -n or a cleared environment";
    return agents.can_count_java() ? "started without the agent, as with a cleared environment, or refused it"
                                   : kHowToCountJava;
  }

  void lose(const std::string& why, const std::string& what) {
    counts_.leave_out(why, what, Absence::accident);
  }

  // A script may hide the status of what it starts, so the command's own is not enough.
  void note_end(const CountedProcess& process, bool whole, bool is_python) {
    const char* runtime = is_python ? "Python" : "PHP";
    pids_.insert(process.pid);
    const std::string name = fmt::format("process {}", process.pid);
    if (still_counts(process.pid)) {
      lose(whole ? "what children that live on do from now"
                 : "JVMs that live on, since counts come at the exit",
           name);
    } else if (!whole) {
      lose("JVMs that were killed or crashed, or found the temporary folder full", name);
    } else if (process.in_script && process.is_fork) {
      ++failures_[fmt::format("how many forks of {} were killed",
                              runtime)];  // Some libraries end each one so.
    } else if (process.in_script) {
      lose(fmt::format("the rest of scripts whose {} was killed or crashed", runtime), name);
    } else if (process.exit_status.value_or(0) != 0 && process.pid != command_) {
      ++failures_[fmt::format("how many {} ended with status {}", is_python ? "Pythons" : "JVMs and PHPs",
                              *process.exit_status)];
    }
  }

  uint32_t command_;
  CountBuilder& counts_;
  std::set<uint32_t> pids_;
  std::map<std::string, uint64_t> failures_;
};

}  // namespace

bool collect_counts(const Agents& agents, MissedRuntimes& watch, uint32_t command, CountBuilder& counts) {
  wait_for_pythons(agents.results_folder());
  watch.stop();
  Collector collector(command, counts);
  const auto results = list_results(agents.results_folder());
  for (const auto& [path, tables] : results) collector.read(path, tables);
  const MissedRuntimes::Starts starts = watch.starts(collector.pids(), results.size());
  collector.note_missed(starts, agents);
  collector.note_failures();
  counts.setting(std::string(kRuntimesCounted), std::to_string(results.size()));
  return !results.empty() || !starts.without_agent.empty() || starts.unwritten > 0;
}

}  // namespace hotline::count
