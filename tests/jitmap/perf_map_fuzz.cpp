#include "runtimes/jitmap/perf_map.h"

#include "code_log_fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotline::jitmap::PerfMap log;
  exercise(log, {data, size});
  return 0;
}
