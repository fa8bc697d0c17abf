#include "count/count.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/origin.h"
#include "base/output_file.h"
#include "base/text.h"
#include "count/agents.h"
#include "count/missed_runtimes.h"
#include "formats/counts/reader.h"
#include "formats/counts/wire.h"
#include "process/launcher.h"
#include "report/summary.h"

namespace hotline {
namespace {

using count::CountBuilder;

constexpr std::string_view kHowToCountJava =
    "to count Java, install openjdk-17-jdk-headless and build Hotline again";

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
    if (path.extension() == count::kResultsSuffix) {
      results.try_emplace(path);
    } else if (path.stem().extension() == count::kResultsSuffix) {
      results[path.parent_path() / path.stem()].push_back(path);
    }
  }
  return results;
}

// A process that has ended but awaits its parent has no program.
bool is_running(uint32_t pid) { return access(fmt::format("/proc/{}/exe", pid).c_str(), F_OK) == 0; }

void note_unfinished(const count::AgentResults& results, CountBuilder& counts) {
  for (const uint32_t pid : results.pids) {
    const std::string name = fmt::format("process {}", pid);
    if (is_running(pid)) {
      counts.leave_out(results.whole ? "what children that live on do from now"
                                     : "JVMs that live on, since counts come at the exit",
                       name);
    } else if (!results.whole) {
      counts.leave_out("JVMs that were killed or crashed, since counts come at the exit", name);
    }
  }
}

void collect(const std::string& path, const std::vector<std::string>& table_paths, CountBuilder& counts) {
  try {
    const MappedFile records = open_result(path);
    std::vector<MappedFile> files;
    std::vector<Bytes> tables;
    files.reserve(table_paths.size());
    tables.reserve(table_paths.size());
    for (const std::string& table : table_paths)
      tables.push_back(files.emplace_back(open_result(table)).bytes());
    note_unfinished(count::read_results(records.bytes(), tables, counts), counts);
  } catch (const Error& error) {
    counts.leave_out(error.what(), std::string(base_name(path)));
  }
}

std::string why_without_agent(const std::string& path, const count::Agents& agents) {
  if (!path.ends_with("libjvm.so"))
    return "started without the agent, as with php -n or a cleared environment";
  return agents.can_count_java() ? "started without the agent, as with a cleared environment, or refused it"
                                 : std::string(kHowToCountJava);
}

void note_missed(const count::MissedRuntimes::Starts& starts, size_t result_files,
                 const count::Agents& agents, CountBuilder& counts) {
  if (starts.with_agent > result_files) {
    counts.leave_out("the agent could not write its counts, as after a change of user",
                     fmt::format("{} of {} runs", starts.with_agent - result_files, starts.with_agent));
  }
  for (const auto& [path, times] : starts.without_agent) {
    counts.leave_out(why_without_agent(path, agents),
                     times == 1 ? path : fmt::format("{} {} times", path, times));
  }
}

// The recording has the whole of each list.
void say_notes(const Profile& profile) {
  constexpr size_t kLongest = 260;
  for (const std::string& note : profile.notes) {
    const size_t cut = note.size() > kLongest ? note.rfind(", ", kLongest) : std::string::npos;
    say(cut == std::string::npos ? note : note.substr(0, cut) + ", ... ('hotline report' lists all)");
  }
}

}  // namespace

int count_command(const CountOptions& options) {
  OutputFile output(options.output);
  const count::Agents agents(options.as_root ? std::nullopt : sudo_user());
  Launch launch = make_launch(options.command);
  agents.add_to(launch);
  Launcher launcher(launch, options.as_root);
  StopSignals signals;
  count::MissedRuntimes watch(launcher.pid());
  const Nanoseconds start = clock_now();
  const Nanoseconds date = clock_now(CLOCK_REALTIME);
  launcher.start();
  const int status = launcher.wait(signals);
  const Nanoseconds duration = clock_now() - start;

  const auto starts = watch.finish();
  CountBuilder counts;
  const auto results = list_results(agents.results_folder());
  for (const auto& [path, tables] : results) collect(path, tables, counts);
  note_missed(starts, results.size(), agents, counts);
  const std::string total = count::total_line(counts.instructions(), counts.methods());
  Profile profile = counts.finish();
  profile.header.start = date;
  profile.duration = duration;
  say_notes(profile);
  if (profile.samples.empty()) {
    say(!results.empty() || !starts.without_agent.empty() || starts.with_agent > 0
            ? "nothing was counted, so no recording was written"
            : fmt::format(
                  "{} started neither Java nor PHP, so there is nothing to count; {}",
                  options.command.front(),
                  agents.can_count_java() ? "'hotline record' samples any program" : kHowToCountJava));
    return status != 0 ? status : EXIT_FAILURE;
  }

  print_summary(profile, stderr);
  RecordingWriter([&](std::string_view bytes) { output.write(bytes); }).finish(profile);
  mark_recorded_here(output.fd());
  output.publish(OutputFile::Earlier::keep_as_old);
  std::fputs(total.c_str(), stderr);
  return status;
}

}  // namespace hotline
