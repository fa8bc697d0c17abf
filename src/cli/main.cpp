#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "process/stop_signals.h"

int main(int argc, char** argv) {
  using namespace hotline;
  try {
    CommandLine commands;
    add_record_command(commands);
    add_top_command(commands);
    add_count_command(commands);
    add_report_command(commands);
    add_annotate_command(commands);
    add_view_command(commands);
    add_diff_command(commands);
    add_export_command(commands);
    add_dump_command(commands);
    add_symbolize_command(commands);
    add_map_command(commands);
    add_doctor_command(commands);
    add_generate_command(commands);
    const int status = commands.run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_errno("cannot write standard output");
    pass_on_ctrl_c(status);
    return status;
  } catch (const UsageError& error) {
    say(error.what());
    return kUsage;
  } catch (const std::exception& error) {
    say(error.what());
    return kFailure;
  }
}
