#include <unistd.h>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input_options.h"
#include "formats/callgrind/write.h"
#include "formats/folded/write.h"
#include "formats/pprof/write.h"
#include "report/overview.h"

namespace hotline {
namespace {

struct ExportOptions {
  InputOptions input;
  std::string format;
  std::vector<std::string> by;
  std::string output = "-";
};

FoldedOptions folded_options(const std::vector<std::string>& keys) {
  FoldedOptions folded;
  for (const std::string& key : keys) {
    if (key == "line") {
      folded.lines = true;
    } else if (key == "process") {
      folded.process = true;
    } else if (key == "thread") {
      folded.thread = true;
    } else if (key == "task") {
      folded.task = true;
    } else if (key != "function") {
      fail_usage("export has no --by {}; choose function, line, process, thread or task", key);
    }
  }
  return folded;
}

void check_destination(const ExportOptions& options) {
  if (options.format == "pprof" && options.output == "-" && isatty(STDOUT_FILENO) != 0) {
    fail_usage("pprof is a binary format; name a file with -o");
  }
  refuse_to_replace(options.input.files(), options.output);
}

int run_export(ExportOptions& options) {
  const FoldedOptions folded = folded_options(options.by);
  if (options.format == "callgrind" && (folded.process || folded.thread || folded.task)) {
    fail_usage("callgrind files have only functions and lines; choose with --process, --thread or --task");
  }
  check_destination(options);
  if (folded.lines) options.input.ask_for_lines();
  return options.input.with_selection([&](const Selection& selection) {
    const Profile& profile = selection.profile;
    OutputFile file(options.output);
    const TextSink sink = [&](std::string_view bytes) { file.write(bytes); };
    if (options.format == "folded") write_folded(profile, folded, sink);
    if (options.format == "callgrind") write_callgrind(profile, sink);
    if (options.format == "pprof") sink(write_pprof(profile));
    file.publish(OutputFile::Earlier::replace);
    if (selection.filtered && profile.samples.empty()) say("no sample passes the filters");
    for (const std::string& warning : overview_of(selection).warnings) say(warning);
    for (const std::string& note : profile.notes) say(note);
  });
}

}  // namespace

void add_export_command(CommandLine& commands) {
  Command& command = commands.add("export", "Write a profile in a format that other tools read");
  auto& options = command.keep<ExportOptions>();
  command.choice("--format", "FORMAT", options.format, {"folded", "pprof", "callgrind"}, "What to write");
  command.require("--format");
  command.option(
      "--by", "KEY", options.by,
      "For folded stacks: line adds lines; process, thread or task adds a first frame. May repeat");
  command.option("-o,--output", "OUT", options.output, "Where to write (default: standard output)");
  options.input.add_to(command);
  command.example("hotline export --format folded --by line", "one line for each stack, with source lines");
  command.example("hotline export --format pprof -o cpu.pb.gz", "a file for 'go tool pprof'");
  command.on_run([&options] { return run_export(options); });
}

}  // namespace hotline
