#include <cstdio>

#include "cli/commands.h"

namespace hotline {

void add_generate_command(CommandLine& commands) {
  Command& command = commands.add("generate", "Print the manual page, or completions for a shell");
  auto& what = command.keep<std::string>();
  command.choice("what", "WHAT", what, {"man", "bash", "zsh", "fish"}, "What to print");
  command.require("what");
  command.example("source <(hotline generate bash)", "complete commands and options in this shell");
  command.on_run([&] {
    const auto write = what == "man"    ? manual_page
                       : what == "bash" ? bash_completions
                       : what == "zsh"  ? zsh_completions
                                        : fish_completions;
    std::fputs(write(commands.describe()).c_str(), stdout);
    return kSuccess;
  });
}

}  // namespace hotline
