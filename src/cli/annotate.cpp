#include "report/annotate/annotate.h"

#include "cli/commands.h"
#include "cli/input_options.h"

namespace hotline {

void add_annotate_command(CommandLine& commands) {
  Command& command = commands.add("annotate", "Show a function's source with the cost of each line");
  auto& options = command.keep<AnnotateOptions>();
  auto& input = command.keep<InputOptions>();
  command.option("name", "NAME", options.name, "A function's name, or a part of it");
  command.require("name");
  command.flag("--asm", options.instructions, "Also show machine instructions, bytecodes or opcodes");
  command.flag("--json", options.json, "Print every row as JSON");
  command.flag("-a,--all", options.all, "Also show the light lines that are inlined from libraries");
  add_source_option(command, options.source_trees);
  input.add_to(command);
  input.ask_for_lines();
  input.make_do_with({});
  command.example("hotline annotate HashMap.get --asm", "the lines and bytecodes of that method");
  command.on_run([&] {
    input.ask_for_bodies(options.instructions ? ""
                                              : options.name);  // Instructions may be inlined from anywhere.
    return input.with_selection([&](const Selection& selection) {
      std::fputs(render_annotation(selection, options, Terminal::of(stdout)).c_str(), stdout);
    });
  });
}

}  // namespace hotline
