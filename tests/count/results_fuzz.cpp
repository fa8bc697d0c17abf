#include "base/error.h"
#include "formats/counts/reader.h"
#include "formats/counts/wire.h"

// The input is both the records and a table.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hotline;
  const std::string records = std::string(count::kMagic).append(as_text({data, size}));
  count::CountBuilder counts;
  try {
    count::read_results(as_bytes(records), {{data, size}}, counts);
  } catch (const Error&) {
    counts.note("damaged");
  }
  counts.finish();
  return 0;
}
