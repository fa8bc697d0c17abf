// The input is both Go's table of functions and the data that this points into.

#include "query_all.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotline::testing::query_all({data, size}, {data, size});
  return 0;
}
