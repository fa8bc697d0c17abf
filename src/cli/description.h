#pragma once

#include <string>
#include <vector>

// The command line as data, from which the manual page and the shell completions are written.

namespace hotline {

struct OptionDescription {
  std::vector<std::string> names;  // Empty for a positional argument.
  std::string value_name;          // Empty for a flag.
  std::string help;
  std::vector<std::string> choices;
};

struct CommandDescription {
  std::string name;
  std::string summary;
  std::vector<OptionDescription> options;
  std::vector<std::pair<std::string, std::string>> examples;  // A command, and what it does.
};

std::string manual_page(const std::vector<CommandDescription>& commands);
std::string bash_completions(const std::vector<CommandDescription>& commands);
std::string zsh_completions(const std::vector<CommandDescription>& commands);
std::string fish_completions(const std::vector<CommandDescription>& commands);

}  // namespace hotline
