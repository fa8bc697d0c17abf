#include "top/top.h"

#include "cli/commands.h"
#include "cli/input_options.h"
#include "cli/process_option.h"
#include "cli/sampling_options.h"

namespace hotline {

void add_top_command(CommandLine& commands) {
  Command& command = commands.add("top", "Show a live table of where running processes spend their time");
  auto& options = command.keep<TopOptions>();
  auto& sampling = command.keep<SamplingOptions>();
  auto& key = command.keep<std::string>();
  auto& duration = command.keep<std::optional<std::string>>();
  auto& processes = command.keep<std::vector<std::string>>();
  command.option("-p,--pid", "PID[,PID...]", processes,
                 "Watch these, and their children. A name will do for a PID");
  command.require("--pid");
  command.choice("--by", "KEY", key, key_names(Key::klass), "What a row stands for at first");
  command.option("-d,--duration", "SECONDS", duration, "Stop after this long");
  command.flag("--vm-frames", options.vm_frames, "Show an interpreter's own C frames");
  add_own_option(command, options.own);
  add_source_option(command, options.source_trees);
  sampling.add_to(command);
  command.example("hotline top -p 4242",
                  "your own lines; f, l or o for functions, lines or opcodes, and q to quit");
  command.example("hotline top --alloc -p 4242",
                  "what allocates most, and Erlang's largest heaps and queues");
  command.on_run([&] {
    if (!key.empty()) options.key = key_named(key);
    if (duration) options.recorder.duration = parse_duration("-d", *duration, kMillisecond);
    options.recorder.capture = sampling.parse();
    options.recorder.pids = parse_families(processes);
    run_top(options);
    return kSuccess;
  });
}

}  // namespace hotline
