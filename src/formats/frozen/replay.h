#pragma once

#include "formats/common/format.h"
#include "formats/frozen/frozen_run.h"

namespace hotline {

// Runs that `record --freeze` saved. Reading one walks its snapshots again, with every runtime.
extern const Format kFrozenFormat;

// A file's entries, up to any damage.
std::string unpack_frozen(Bytes file, std::string& damage);
// Without `reads_symbols`, which takes most of the time, native frames get no names.
ReadResult replay(FrozenRun& run, bool reads_symbols = true);

}  // namespace hotline
