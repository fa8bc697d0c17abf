#include "formats/jfr/read.h"
#include "fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotline::testing::fuzz_format(hotline::kJfrFormat, {data, size});
  return 0;
}
