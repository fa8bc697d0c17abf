#include "base/error.h"
#include "formats/common/gzip.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  hotline::gunzip({data, size});
  return 0;
} catch (const hotline::Error&) {
  return 0;
}
