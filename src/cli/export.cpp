#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input_options.h"
#include "formats/callgrind/write.h"
#include "formats/folded/write.h"
#include "formats/pprof/write.h"
#include "report/overview.h"
#include "report/own/restack.h"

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
    if (key == "line" || key == "own") {
      folded.lines = true;
    } else if (key == "process") {
      folded.process = true;
    } else if (key == "thread") {
      folded.thread = true;
    } else if (key == "task") {
      folded.task = true;
    } else if (key != "function" && key != "activity") {
      fail_usage("export has no --by {}; choose function, line, own, activity, process, thread or task", key);
    }
  }
  return folded;
}

std::optional<Profile> restack_by(const Selection& selection, const std::vector<std::string>& keys) {
  Restacking how{.beneath_activity = std::ranges::count(keys, "activity") > 0};
  const bool wants_own = std::ranges::count(keys, "own") > 0;
  if (!wants_own && !how.beneath_activity) return {};
  const Attribution attribution(selection);
  if (wants_own) say(attribution.own().sentence());
  if (wants_own && attribution.own().any()) how.frames = Restacking::Frames::only_own;
  return restack(selection.profile, attribution, how);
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
    const std::optional<Profile> restacked = restack_by(selection, options.by);
    const Profile& profile = restacked ? *restacked : selection.profile;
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
  command.option("--by", "KEY", options.by,
                 "own keeps your own frames; line adds lines; activity, process, thread or task adds a first "
                 "frame. May repeat");
  command.option("-o,--output", "OUT", options.output, "Where to write (default: standard output)");
  options.input.add_to(command);
  command.example("hotline export --format folded --by line", "one line for each stack, with source lines");
  command.example("hotline export --format pprof -o cpu.pb.gz", "a file for 'go tool pprof'");
  command.on_run([&options] { return run_export(options); });
}

}  // namespace hotline
