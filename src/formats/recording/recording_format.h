#pragma once

#include "formats/common/format.h"

namespace hotline {

extern const Format kRecordingFormat;

// Prints an import in the words of a recording's dump. Throws afterwards if it was damaged.
void dump_profile(const ReadResult& read, const DumpOptions& options);

}  // namespace hotline
