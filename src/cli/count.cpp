#include "count/count.h"

#include "base/error.h"
#include "cli/commands.h"

namespace hotline {

void add_count_command(CommandLine& commands) {
  Command& command =
      commands.add("count", "Count every bytecode that a Java, PHP or Python command executes");
  auto& options = command.keep<CountOptions>();
  options.output = kDefaultRecording;
  command.program(options.command);
  command.option("-o,--output", "FILE", options.output, "Where to write (default: profile.hotline)");
  command.option("--only", "REGEX", options.only, "Count only the functions that match, which costs less");
  command.flag("--as-root", options.as_root, "Under sudo, run the command as root too");
  command.example("hotline count -- java -jar app.jar", "count a program, and print its busiest lines");
  command.example("hotline count -o tests.hotline -- vendor/bin/phpunit",
                  "count each PHP that a command starts");
  command.example("hotline count -- python -m pytest", "count a test suite, with its child processes");
  command.on_run([&options] {
    if (options.command.empty()) fail_usage("say what to count, with -- COMMAND");
    return count_command(options);
  });
}

}  // namespace hotline
