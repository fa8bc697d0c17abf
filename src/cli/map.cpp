#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/process_option.h"
#include "formats/codexl/codexl.h"
#include "inspect/inspection.h"

namespace hotline {
namespace {

void print_map(const std::vector<CodeRange>& ranges) {
  for (const CodeRange& range : ranges)
    fmt::print("{:x} {:x} {}\n", range.start, range.size, printable(range.name));
}

void print_map_of_file(const std::string& path) {
  Input input{path, MappedFile::open(path)};
  if (!kCodeXlFormat.recognises(input.bytes()))
    return print_map(code_map_of(ElfFile(std::move(input.file), path)));
  const CodeXlMap map = read_codexl_map(input);
  print_map(map.ranges);
  if (!map.damage.empty()) throw Error(map.damage);
}

}  // namespace

void add_map_command(CommandLine& commands) {
  struct Options {
    std::string file;
    std::optional<std::string> pid;
  };
  Command& command = commands.add("map", "Print generated code and VM handlers as a perf map");
  auto& options = command.keep<Options>();
  command.option("-e,--exe", "FILE", options.file, "A PHP binary, or a .jnc or .jcl file of CodeXL");
  command.option("-p,--pid", "PID", options.pid, "A running JVM, PHP or Erlang node, by id or name");
  command.example("hotline map -p 4242 > /tmp/perf-4242.map", "let perf name that process's code");
  command.on_run([&options] {
    if (options.file.empty() == !options.pid) fail_usage("say what to map, with one of -e FILE and -p PID");
    options.pid ? print_map(Inspection(parse_process(*options.pid)).code_map())
                : print_map_of_file(options.file);
    return kSuccess;
  });
}

}  // namespace hotline
