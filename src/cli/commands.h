#pragma once

#include "cli/command_line.h"

// Each is defined in the file of its name.

namespace hotline {

void add_annotate_command(CommandLine& commands);
void add_count_command(CommandLine& commands);
void add_diff_command(CommandLine& commands);
void add_doctor_command(CommandLine& commands);
void add_dump_command(CommandLine& commands);
void add_export_command(CommandLine& commands);
void add_generate_command(CommandLine& commands);
void add_map_command(CommandLine& commands);
void add_record_command(CommandLine& commands);
void add_report_command(CommandLine& commands);
void add_symbolize_command(CommandLine& commands);
void add_top_command(CommandLine& commands);
void add_view_command(CommandLine& commands);

}  // namespace hotline
