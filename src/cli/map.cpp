#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "record/inspection.h"

namespace hotline {

void add_map_command(CommandLine& commands) {
  struct Options {
    std::string file;
    std::optional<uint32_t> pid;
  };
  Command& command = commands.add("map", "Print generated code and VM handlers as a perf map");
  auto& options = command.keep<Options>();
  command.option("-e,--exe", "FILE", options.file, "A PHP binary");
  command.option("-p,--pid", "PID", options.pid, "A running JVM, PHP or Erlang node");
  command.example("hotline map -p 4242 > /tmp/perf-4242.map", "let perf name that process's code");
  command.on_run([&options] {
    if (options.file.empty() == !options.pid) fail_usage("say what to map, with one of -e FILE and -p PID");
    for (const CodeRange& range :
         options.pid ? Inspection(*options.pid).code_map() : code_map_of(*ElfFile::open(options.file))) {
      fmt::print("{:x} {:x} {}\n", range.start, range.size, printable(range.name));
    }
    return kSuccess;
  });
}

}  // namespace hotline
