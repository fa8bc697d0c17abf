#include "formats/codexl/codexl.h"
#include "formats/codexl/jit_code.h"
#include "fuzzing.h"

using namespace hotline;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  testing::fuzz_format(kCodeXlFormat, {data, size});
  codexl::JitCode jit(testing::fuzz_input({data, size}));
  for (const CodeRange& range : jit.ranges()) jit.frames_at(range.start + range.size / 2);
  return 0;
} catch (const Error&) {
  return 0;
}
