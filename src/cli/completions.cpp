#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "cli/description.h"

namespace hotline {
namespace {

std::string in_zsh_quotes(const std::string& text) {
  return absl::StrReplaceAll(text, {{"'", "'\\''"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
}

std::string in_fish_quotes(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}});
}

}  // namespace

std::string bash_completions(const std::vector<CommandDescription>& commands) {
  std::string names;
  std::string choices;
  std::string options;
  for (const CommandDescription& command : commands) {
    names += command.name + " ";
    options += fmt::format("    {}:*:-*) words='--help", command.name);
    for (const OptionDescription& option : command.options) {
      for (const std::string& name : option.names) {
        options += " " + name;
        if (option.choices.empty()) continue;
        choices +=
            fmt::format("    {}:{}:*) words='{}' ;;\n", command.name, name, fmt::join(option.choices, " "));
      }
    }
    options += "' ;;\n";
  }
  return fmt::format(R"(_hotline() {{
  local words=
  case ${{COMP_WORDS[1]}}:$3:$2 in
{}{}  esac
  ((COMP_CWORD == 1)) && words='{}--help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _hotline hotline
)",
                     choices, options, names);
}

std::string zsh_completions(const std::vector<CommandDescription>& commands) {
  std::string names;
  std::string cases;
  for (const CommandDescription& command : commands) {
    names += fmt::format("\n  '{}:{}'", command.name, in_zsh_quotes(command.summary));
    cases += fmt::format("  {}) _arguments -S", command.name);
    for (const OptionDescription& option : command.options) {
      const std::string values =
          option.choices.empty() ? "_files" : fmt::format("({})", fmt::join(option.choices, " "));
      for (const std::string& name : option.names) {
        cases += fmt::format(" \\\n    '*{}[{}]{}'", name, in_zsh_quotes(option.help),
                             option.value_name.empty() ? "" : ":value:" + values);
      }
    }
    cases += " '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef hotline
local -a subcommands=({})
((CURRENT == 2)) && {{ _describe command subcommands; return }}
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string fish_completions(const std::vector<CommandDescription>& commands) {
  std::string script;
  for (const CommandDescription& command : commands) {
    script += fmt::format("complete -c hotline -n __fish_use_subcommand -f -a {} -d '{}'\n", command.name,
                          in_fish_quotes(command.summary));
    for (const OptionDescription& option : command.options) {
      if (option.names.empty()) continue;
      script += fmt::format("complete -c hotline -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name : option.names) {
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      if (!option.choices.empty()) script += fmt::format(" -f -a '{}'", fmt::join(option.choices, " "));
      script +=
          fmt::format("{} -d '{}'\n", option.value_name.empty() ? "" : " -r", in_fish_quotes(option.help));
    }
  }
  return script;
}

}  // namespace hotline
