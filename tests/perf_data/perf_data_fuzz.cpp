#include "formats/perf_data/perf_data.h"

#include <cstdlib>

#include "base/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hotline;
  unsetenv("DEBUGINFOD_URLS");
  if (!kPerfDataFormat.recognises({data, size})) return 0;
  try {
    kPerfDataFormat.read({"input", MappedFile::from_bytes(std::string(as_text({data, size})))}, {});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
