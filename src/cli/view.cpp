#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input_options.h"
#include "cli/output_names.h"
#include "view/browser.h"
#include "view/page.h"

namespace hotline {
namespace {

struct ViewArguments {
  InputOptions input;
  PageOptions page;
  std::vector<std::string> base;
  std::optional<std::string> output;
};

void write_page(const ViewArguments& arguments, const Selection& selection, const Selection* base) {
  const Page page = make_page(selection, base, arguments.page);
  const std::string& first = selection.files[0];
  const std::string path =
      arguments.output.value_or(fmt::format("{}.html", first == "-" ? "profile" : base_name(first)));
  write_output(path, page.html);
  say(fmt::format("wrote {} ({:.1f} MB); {}", path, static_cast<double>(page.html.size()) / 1e6,
                  page.about_source));
  if (!arguments.output && !open_in_browser(path))
    say(fmt::format("no browser opened; open {} yourself", path));
}

// Whoever names such a file wants that format, and no program would open a page by that name.
void refuse_exports(const std::string& output) {
  if (const char* format = export_format_for(output))
    fail_usage("view writes HTML; for {}, use 'hotline export -o {}'", format, output);
}

int run_view(ViewArguments& arguments) {
  if (arguments.output) {
    refuse_exports(*arguments.output);
    refuse_to_replace(arguments.input.files(), *arguments.output);
    refuse_to_replace(arguments.base, *arguments.output);
  }
  if (arguments.base.empty()) {
    arguments.input.ask_for_all_measures();
    arguments.input.ask_for_memory();
    return arguments.input.with_selection(
        [&](const Selection& selection) { write_page(arguments, selection, nullptr); });
  }
  return arguments.input.with_selections(
      arguments.base, arguments.input.files(),
      [&](const Selection& before, const Selection& after) { write_page(arguments, after, &before); });
}

}  // namespace

void add_view_command(CommandLine& commands) {
  Command& command = commands.add("view", "Write a page with a flame graph, tables and source, and open it");
  auto& arguments = command.keep<ViewArguments>();
  command.option("-o,--output", "OUT.html", arguments.output, "Write the page here, and open no browser");
  command.option("--base", "OLD", arguments.base, "Colour the graph by what changed since this profile");
  command.flag("--no-source", arguments.page.no_source, "Embed no source text and no VM instructions");
  add_source_option(command, arguments.page.source_trees);
  arguments.input.add_to(command);
  arguments.input.ask_for_bodies();
  command.example("hotline view --base before.hotline after.hotline",
                  "red where it grew, blue where it shrank");
  command.on_run([&] { return run_view(arguments); });
}

}  // namespace hotline
