#include <filesystem>

#include "cli/commands.h"
#include "cli/process_option.h"
#include "cli/sampling_options.h"
#include "process/procfs.h"
#include "push/pusher.h"
#include "record/record_to_files.h"

namespace hotline {
namespace {

struct RecordArguments {
  SamplingOptions sampling;
  RecorderOptions recorder;
  std::vector<std::string> processes;
  RecordingFiles::Options files{.path = kDefaultRecording};
  std::optional<std::string> duration;
  std::string delay = "0";
  std::optional<std::string> rotate;
  std::optional<std::string> push_url;
  std::vector<std::string> labels;
};

std::string subject_name(const RecorderOptions& options) {
  if (!options.pids.empty()) return read_thread_name(options.pids[0], options.pids[0]);
  const std::string& path = options.command.empty() ? options.cgroup : options.command[0];
  return std::string(base_name(path.substr(0, path.find_last_not_of('/') + 1)));
}

int run_record(RecordArguments& arguments) {
  RecorderOptions& options = arguments.recorder;
  options.pids = parse_families(arguments.processes);
  if (int{!options.command.empty()} + int{!options.pids.empty()} + int{!options.cgroup.empty()} != 1) {
    fail_usage("say what to record, with one of -- COMMAND, -p PID and --cgroup DIR");
  }
  options.capture = arguments.sampling.parse();
  options.delay = parse_duration("--delay", arguments.delay, 0);
  if (arguments.duration) options.duration = parse_duration("-d", *arguments.duration, kMillisecond);
  if (arguments.rotate) options.rotate = parse_duration("--rotate", *arguments.rotate, kSecond);
  arguments.files.rotating = options.rotate.has_value();
  if (arguments.files.keep && (!options.rotate || *arguments.files.keep == 0)) {
    fail_usage("--keep takes a count above 0, and goes with --rotate");
  }
  if (options.rotate && (arguments.files.path == "-" || std::filesystem::is_other(arguments.files.path))) {
    fail_usage("--rotate writes many files, so -o cannot be {}", arguments.files.path);
  }
  if (!options.freeze_to.empty() &&
      (options.rotate ||
       std::filesystem::weakly_canonical(std::filesystem::absolute(options.freeze_to)) ==
           std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.files.path))))
    fail_usage(
        "--freeze saves one short run to a file of its own, so it cannot go with --rotate, or name the "
        "recording");
  if (!arguments.push_url && !arguments.labels.empty()) fail_usage("--label goes with --push");
  std::optional<Pusher> pusher;
  if (arguments.push_url)
    pusher.emplace(PushOptions{*arguments.push_url, arguments.labels, subject_name(options)});
  return record_to_files(options, arguments.files, [&](const Profile& interval) {
    if (pusher) pusher->push(interval);
  });
}

}  // namespace

void add_record_command(CommandLine& commands) {
  Command& command = commands.add("record", "Sample a command, running processes or a cgroup");
  auto& arguments = command.keep<RecordArguments>();
  command.program(arguments.recorder.command);
  command.option("-p,--pid", "PID[,PID...]", arguments.processes,
                 "Attach to these, and to their children. A name will do for a PID");
  command.option("--cgroup", "DIR", arguments.recorder.cgroup, "Record all that runs in this cgroup");
  command.option("-o,--output", "FILE", arguments.files.path, "Where to write (default: profile.hotline)");
  arguments.sampling.add_to(command);
  command.option("-d,--duration", "SECONDS", arguments.duration, "Stop recording after this long");
  command.option("--delay", "SECONDS", arguments.delay, "Begin recording after this long");
  command.option("--rotate", "INTERVAL", arguments.rotate, "Begin a new file this often, such as 60s or 5m");
  command.option("--keep", "N", arguments.files.keep, "With --rotate, keep only the newest N files");
  command.option("--push", "URL", arguments.push_url, "Also send each interval to this Pyroscope server");
  command.option("--label", "NAME=VALUE", arguments.labels,
                 "With --push, a label for all that is sent. May repeat");
  command.option("--freeze", "FILE", arguments.recorder.freeze_to,
                 "For a bug report, also save the run so that it can be replayed. FILE holds memory");
  command.flag("--as-root", arguments.recorder.as_root, "Under sudo, run the command as root too");
  command.example("hotline record -- ./app input.txt", "profile a command, and print its hottest lines");
  command.example("hotline record -p 4242 -d 30 --wall", "30 seconds of a running service, waiting included");
  command.example("sudo hotline record --cgroup /sys/fs/cgroup/app.slice --rotate 60s --keep 1440",
                  "keep the last day of a whole service");
  command.on_run([&arguments] { return run_record(arguments); });
}

}  // namespace hotline
