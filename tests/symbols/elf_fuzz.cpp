#include <cstdlib>

#include "base/error.h"
#include "binary/symbolizer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hotline;
  unsetenv("DEBUGINFOD_URLS");
  const std::string bytes(as_text({data, size}));
  std::shared_ptr<const ElfFile> elf;
  try {
    elf = std::make_shared<ElfFile>(MappedFile::from_bytes(bytes), "input");
  } catch (const Error&) {
    return 0;
  }
  std::vector<ElfAddress> addresses;
  for (const ElfSegment& segment : elf->segments()) {
    for (uint64_t offset = 0; segment.executable && offset < 2048 && addresses.size() < 512; offset += 8) {
      addresses.push_back(segment.address + offset);
    }
  }
  // The input also serves as every file that it names.
  Symbolizer(elf, [&](const std::string&) { return MappedFile::from_bytes(bytes); }).lookup(addresses);
  return 0;
}
