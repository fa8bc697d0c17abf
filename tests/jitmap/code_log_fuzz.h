#pragma once

#include "base/error.h"
#include "runtimes/jitmap/code_log.h"

namespace hotline::jitmap {

// Feeds `bytes` in two pieces, as a growing file would, and looks up all that they placed.
inline void exercise(CodeLog& log, Bytes bytes) {
  try {
    log.append(bytes.first(bytes.size() / 2), {});
    log.append(bytes.subspan(bytes.size() / 2), {});
    log.finish({});
  } catch (const Error&) {
    return;
  }
  for (const LogEntry& logged : log.table().all()) log.table().at(logged.start, logged.when.earliest);
}

}  // namespace hotline::jitmap
