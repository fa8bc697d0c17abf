#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "cli/description.h"

namespace hotline {
namespace {

std::string roff(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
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
Hotline profiles native code, the JVM, Python, Node.js, Go, Ruby, PHP and Erlang from outside the process,
on stock binaries.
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

}  // namespace hotline
