#pragma once

#include "formats/common/format.h"

namespace hotline::perf_data {

// Prints the file's description, and then a line for each record in the order written.
void dump_records(const Input& input, const DumpOptions& options);

}  // namespace hotline::perf_data
