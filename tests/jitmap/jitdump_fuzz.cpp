#include "runtimes/jitmap/jitdump.h"

#include "code_log_fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotline::jitmap::JitDump log(true);
  exercise(log, {data, size});
  return 0;
}
