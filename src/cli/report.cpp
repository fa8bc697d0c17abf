#include "report/report.h"

#include "cli/commands.h"
#include "cli/input_options.h"

namespace hotline {

void add_report_command(CommandLine& commands) {
  Command& command = commands.add("report", "Show where the time or the memory went, as a table or a tree");
  auto& options = command.keep<ReportOptions>();
  auto& key = command.keep<std::string>();
  auto& sort = command.keep<std::string>();
  auto& input = command.keep<InputOptions>();
  command.choice("--by", "KEY", key, key_names(Key::lock), "What a row stands for");
  add_row_options(command, sort, options.rows);
  command.flag("--tree", options.tree, "Show the call tree");
  command.option("--callers", "NAME", options.callers, "Show who calls this function");
  command.flag("--json", options.json, "Print every row as JSON");
  command.flag("-a,--all", options.all, "Print every row, with whole names and paths");
  add_source_option(command, options.source_trees);
  input.add_to(command);
  command.example("hotline report --by own --own src", "the costliest lines in src, with all that they call");
  command.example("hotline report --by line --focus parse", "the hottest lines in and beneath parse");
  command.example("hotline report --event live --by own", "after record --alloc, the lines that hold memory");
  command.on_run([&] {
    if (!key.empty()) options.key = key_named(key);
    options.by_total = sort == "total";
    options.check();
    if (options.is_answer()) input.ask_for_memory();
    if (options.is_answer() || options.key == Key::line || options.key == Key::own) input.ask_for_lines();
    if (options.key == Key::klass) input.ask_for_classes();
    if (options.key == Key::lock) input.ask_for_locks();
    // Requests are told apart by their processes too.
    const bool by_task = options.key == Key::task;
    input.make_do_with({.by_thread = by_task || options.key == Key::thread || options.key == Key::process,
                        .by_task = by_task});
    return input.with_selection([&](const Selection& selection) {
      write_report(selection, options, Terminal::of(stdout),
                   [](std::string_view piece) { std::fwrite(piece.data(), 1, piece.size(), stdout); });
    });
  });
}

}  // namespace hotline
