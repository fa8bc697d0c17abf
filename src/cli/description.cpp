#include "cli/description.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace hotline {
namespace {

std::string roff(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

std::string in_zsh_quotes(const std::string& text) {
  return absl::StrReplaceAll(text, {{"'", "'\\''"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
}

std::string in_fish_quotes(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}});
}

}  // namespace

std::string manual_page(const std::vector<CommandDescription>& commands) {
  std::string page = R"(.TH HOTLINE 1
.SH NAME
hotline \- tell which source line a program's time goes to
.SH SYNOPSIS
.B hotline
.I command
.RI [ options ]
.SH DESCRIPTION
Hotline profiles native code, the JVM, PHP and Erlang from outside the process, on stock binaries.
Commands that read a profile take any supported format, and default to
.IR profile.hotline .
The full manual is in the
.I share/doc/hotline
folder of the installation.
.SH COMMANDS
)";
  for (const CommandDescription& command : commands) {
    page += fmt::format(".SS hotline {}\n{}.\n", command.name, roff(command.summary));
    for (const OptionDescription& option : command.options) {
      const std::string value =
          option.choices.empty() ? option.value_name : fmt::to_string(fmt::join(option.choices, "|"));
      page += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n\\&{}.\n",
                          roff(fmt::to_string(fmt::join(option.names, ", "))),
                          option.names.empty() ? "" : " ", roff(value), roff(option.help));
    }
    for (const auto& [example, what_it_does] : command.examples) {
      page += fmt::format(".PP\n.EX\n# {}\n{}\n.EE\n", roff(what_it_does), roff(example));
    }
  }
  return page + R"(.SH EXIT STATUS
0 for success, 1 for failure, 2 for a usage error, and 3 when a \fB\-\-fail\-above\fR limit is exceeded.
\fBrecord\fR and \fBcount\fR exit with the status of the command that they ran.
)";
}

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
