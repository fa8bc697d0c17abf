#pragma once

#include "formats/watcom/records.h"

namespace hotline::watcom {

// Prints the records in the layout of Open Watcom's smpdump, which scripts depend on.
void print_records(const SampleFile& file, bool quiet);

}  // namespace hotline::watcom
