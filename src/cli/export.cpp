#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/filter_options.h"
#include "formats/folded/write.h"

namespace hotline {
namespace {

struct ExportOptions {
  FilterOptions input;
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

int run_export(const ExportOptions& options) {
  const FoldedOptions folded = folded_options(options.by);
  return options.input.with_selection([&](const Selection& selection) {
    OutputFile file(options.output);
    write_folded(selection.profile, folded, [&](std::string_view bytes) { file.write(bytes); });
    file.publish(OutputFile::Earlier::replace);
    for (const std::string& note : selection.profile.notes) say(note);
  });
}

}  // namespace

void add_export_command(CommandLine& commands) {
  Command& command = commands.add("export", "Write a profile in a format that other tools read");
  auto& options = command.keep<ExportOptions>();
  command.choice("--format", "FORMAT", options.format, {"folded"}, "What to write");
  command.require("--format");
  command.option(
      "--by", "KEY", options.by,
      "For folded stacks: line adds lines; process, thread or task adds a first frame. May repeat");
  command.option("-o,--output", "OUT", options.output, "Where to write (default: standard output)");
  options.input.add_to(command);
  command.example("hotline export --format folded --by line", "one line for each stack, with source lines");
  command.on_run([&options] { return run_export(options); });
}

}  // namespace hotline
