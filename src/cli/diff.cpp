#include "report/diff.h"

#include "cli/commands.h"
#include "cli/gate_option.h"
#include "cli/input_options.h"

namespace hotline {
namespace {

struct DiffArguments {
  std::string old_file;
  std::string new_file;
  std::string key = "function";
  DiffOptions options;
  InputOptions input;
  GateOption gate;
};

int run_diff(DiffArguments& arguments) {
  arguments.options.key = key_named(arguments.key);
  if (arguments.options.key == Key::line) arguments.input.ask_for_lines();
  const int status = arguments.input.with_selections(
      {arguments.old_file}, {arguments.new_file}, [&](const Selection& before, const Selection& after) {
        const Diff diff = diff_profiles(before, after, arguments.options, Terminal::of(stdout));
        arguments.gate.judge(before.profile, after.profile, diff.totals);
        std::fputs(diff.text.c_str(), stdout);
      });
  return arguments.gate.conclude(status);
}

}  // namespace

void add_diff_command(CommandLine& commands) {
  Command& command = commands.add("diff", "Show what changed between two profiles");
  auto& arguments = command.keep<DiffArguments>();
  command.option("old", "OLD", arguments.old_file, "The profile from before");
  command.option("new", "NEW", arguments.new_file, "The profile from after");
  command.require("old");
  command.require("new");
  command.choice("--by", "KEY", arguments.key, key_names(Key::module), "What a row stands for");
  command.flag("--json", arguments.options.json, "Print every row as JSON");
  command.flag("-a,--all", arguments.options.all, "Print every row, with whole names");
  arguments.gate.add_to(command);
  arguments.input.add_filters_to(command);
  command.example("hotline diff main.hotline branch.hotline --fail-above 2",
                  "a gate for CI, best with counts");
  command.on_run([&] { return run_diff(arguments); });
}

}  // namespace hotline
