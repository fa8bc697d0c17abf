#include "inspect/doctor.h"

#include "cli/commands.h"

namespace hotline {

void add_doctor_command(CommandLine& commands) {
  Command& command = commands.add("doctor", "Say what works here, and how to get the rest");
  auto& pid = command.keep<std::optional<uint32_t>>();
  command.option("-p,--pid", "PID", pid, "Also look at this process: its runtime and its debug information");
  command.example("hotline doctor -p 4242", "see what a profile of that process would lack");
  command.on_run([&pid] { return examine(pid) ? kSuccess : kFailure; });
}

}  // namespace hotline
