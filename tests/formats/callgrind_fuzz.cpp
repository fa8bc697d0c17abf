#include "formats/callgrind/read.h"
#include "fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotline::testing::fuzz_format(hotline::kCallgrindFormat, {data, size});
  return 0;
}
