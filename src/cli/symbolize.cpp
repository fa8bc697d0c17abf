#include "base/error.h"
#include "base/text.h"
#include "binary/address_queries.h"
#include "cli/commands.h"
#include "cli/process_option.h"
#include "formats/codexl/codexl.h"
#include "inspect/inspection.h"

namespace hotline {

void add_symbolize_command(CommandLine& commands) {
  struct Options {
    std::string file;
    std::optional<std::string> pid;
    std::vector<std::string> addresses;
  };
  Command& command = commands.add("symbolize", "Print the function, file and line of addresses");
  auto& options = command.keep<Options>();
  command.option("-e,--exe", "FILE", options.file,
                 "The program, library, .jnc or .jcl that the addresses belong to");
  command.option("-p,--pid", "PID", options.pid, "Or the running process, whose generated code is named too");
  command.option("addresses", "ADDRESS", options.addresses,
                 "In hexadecimal; read from standard input if none");
  command.example("hotline symbolize -e ./app 0x1f20", "the inlined functions and lines at an address");
  command.on_run([&options] {
    if (options.file.empty() == !options.pid)
      fail_usage("say where the addresses are, with one of -e FILE and -p PID");
    if (options.pid) {
      Inspection process(parse_process(*options.pid));
      for (const std::string& note : process.notes()) say(note);
      return answer_addresses(options.addresses, [&](auto addresses) { return process.symbolize(addresses); })
                 ? kSuccess
                 : kFailure;
    }
    Input input{options.file, MappedFile::open(options.file)};
    const bool answered = kCodeXlFormat.recognises(input.bytes())
                              ? answer_codexl_addresses(options.addresses, input)
                              : answer_elf_addresses(options.addresses, std::move(input.file), input.path);
    return answered ? kSuccess : kFailure;
  });
}

}  // namespace hotline
