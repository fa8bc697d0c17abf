#include "runtimes/v8/source/source_map.h"

#include "base/bytes.h"
#include "base/error.h"
#include "runtimes/v8/source/classes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = hotline::as_text({data, size});
  hotline::v8::Classes(text).around(size / 2);
  try {
    const hotline::v8::SourceMap map(text, "/app");
    for (uint32_t line = 0; line < 8; ++line) map.find(line, 10);
  } catch (const hotline::Error&) {
    return 0;
  }
  return 0;
}
