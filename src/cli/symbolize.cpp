#include "binary/address_queries.h"
#include "cli/commands.h"

namespace hotline {

void add_symbolize_command(CommandLine& commands) {
  struct Options {
    std::string file;
    std::vector<std::string> addresses;
  };
  Command& command = commands.add("symbolize", "Print the function, file and line of addresses");
  auto& options = command.keep<Options>();
  command.option("-e,--exe", "FILE", options.file, "The program or library that the addresses belong to");
  command.option("addresses", "ADDRESS", options.addresses,
                 "In hexadecimal; read from standard input if none");
  command.require("--exe");
  command.example("hotline symbolize -e ./app 0x1f20", "the inlined functions and lines at an address");
  command.on_run([&options] {
    return answer_elf_addresses(options.addresses, MappedFile::open(options.file), options.file) ? kSuccess
                                                                                                 : kFailure;
  });
}

}  // namespace hotline
