#include "report/diff.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/gate_option.h"
#include "cli/input_options.h"

namespace hotline {
namespace {

struct DiffArguments {
  std::string old_file;
  std::string new_file;
  std::string key;
  std::string sort;
  std::optional<std::string> per;
  DiffOptions options;
  InputOptions input;
  GateOption gate;
};

std::pair<double, double> parse_work(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  const auto is_amount = [](const std::string& part, double& amount) {
    return absl::SimpleAtod(part, &amount) && amount >= 1e-18 && amount <= 1e18;
  };
  std::pair<double, double> work;
  if (parts.size() != 2 || !is_amount(parts[0], work.first) || !is_amount(parts[1], work.second)) {
    fail_usage("--per takes the work that each run did, as two numbers above 0 such as 1200,2150; not '{}'",
               text);
  }
  return work;
}

int run_diff(DiffArguments& arguments) {
  DiffOptions& options = arguments.options;
  if (!arguments.key.empty()) options.key = key_named(arguments.key);
  if (options.key == Key::lock) arguments.input.ask_for_locks();
  if (arguments.per) options.per = parse_work(*arguments.per);
  options.by_total = arguments.sort == "total";
  if (options.json && options.markdown)
    fail_usage("--json and --markdown are two different forms; choose one");
  if (options.key == Key::line || options.key == Key::own) arguments.input.ask_for_lines();
  if (options.key == Key::klass) arguments.input.ask_for_classes();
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
  std::vector<std::string> keys = key_names(Key::wait);
  keys.insert(keys.end(), {name_of(Key::klass), name_of(Key::lock)});
  command.choice("--by", "KEY", arguments.key, keys, "What a row stands for");
  add_row_options(command, arguments.sort, arguments.options.rows);
  command.option("--per", "OLD,NEW", arguments.per, "Divide by the work that each run did, such as requests");
  command.flag("--markdown", arguments.options.markdown, "Print it for a pull request");
  command.flag("--json", arguments.options.json, "Print every row as JSON");
  command.flag("-a,--all", arguments.options.all, "Print every row, with whole names");
  arguments.gate.add_to(command);
  arguments.input.add_filters_to(command);
  command.example("hotline diff old.hotline new.hotline --per 1200,2150", "for each request of a service");
  command.example("hotline diff main.hotline branch.hotline --fail-above 2",
                  "a gate for CI, best with counts");
  command.on_run([&] { return run_diff(arguments); });
}

}  // namespace hotline
