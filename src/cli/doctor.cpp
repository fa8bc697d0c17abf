#include "inspect/doctor.h"

#include "cli/commands.h"
#include "cli/process_option.h"

namespace hotline {

void add_doctor_command(CommandLine& commands) {
  Command& command = commands.add("doctor", "Say what works here, and how to get the rest");
  auto& pid = command.keep<std::optional<std::string>>();
  command.option("-p,--pid", "PID", pid,
                 "Also look at this process, by id or name: its runtime and its debug information");
  command.example("hotline doctor -p 4242", "see what a profile of that process would lack");
  command.on_run([&pid] {
    return examine(pid ? std::optional(parse_families({*pid}).front()) : std::nullopt) ? kSuccess : kFailure;
  });
}

}  // namespace hotline
