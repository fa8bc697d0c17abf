#pragma once

#include <string>
#include <vector>

#include "formats/common/format.h"

namespace hotline {

// Reads files of any supported format, known by content, and merges them if there are several.
// Throws when there is nothing to show; with `damage` set, show the profile, say it, and exit with 1.
ReadResult open_profiles(const std::vector<std::string>& paths, const OpenOptions& options = {});

// The same in far less memory, for a command that needs no times: see SampleSums. Only if is_worth_summing().
struct Summing;
bool is_worth_summing(const std::vector<std::string>& paths, const Summing& summing);
ReadResult open_sums(const std::vector<std::string>& paths, const OpenOptions& options,
                     const Summing& summing);

// Prints every record of a file. At damage it throws, having printed what precedes that.
void dump_file(const std::string& path, const DumpOptions& options);

}  // namespace hotline
