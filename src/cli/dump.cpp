#include <cstdio>

#include "base/error.h"
#include "cli/commands.h"
#include "formats/open.h"

namespace hotline {

void add_dump_command(CommandLine& commands) {
  struct Options {
    std::string file = kDefaultRecording;
    DumpOptions dump;
  };
  Command& command = commands.add("dump", "Print every record of a file, in order");
  auto& options = command.keep<Options>();
  command.option("file", "FILE", options.file, "A file of any supported format (default: profile.hotline)");
  command.flag("-q,--quiet", options.dump.quiet, "Leave out the single samples");
  command.option("--function", "NAME", options.dump.function,
                 "Print only this function's addresses and lines");
  command.option("--event", "NAME", options.dump.open.event,
                 "Which of a file's several events or sample types");
  command.example("hotline dump app.smp -q", "the records of an Open Watcom sample file");
  command.on_run([&options] {
    try {
      dump_file(options.file, options.dump);
    } catch (const Error&) {
      std::fflush(stdout);  // The message belongs after the records.
      throw;
    }
    return kSuccess;
  });
}

}  // namespace hotline
