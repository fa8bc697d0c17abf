// Replays the frozen runs in $HOTLINE_FROZEN_RUNS with damage, through every runtime. The first byte of an
// input chooses the run. The input is also read as a run of its own.

#include <filesystem>
#include <set>

#include "damaged_run.h"
#include "formats/frozen/replay.h"

namespace {

using namespace hotline;

std::vector<std::string> unpack_runs() {
  const char* folder = std::getenv("HOTLINE_FROZEN_RUNS");
  if (folder == nullptr) fail("set HOTLINE_FROZEN_RUNS to the folder that replay_tests fills, build/frozen");
  std::vector<std::string> unpacked;
  for (const auto& path : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    std::string damage;
    unpacked.push_back(unpack_frozen(MappedFile::open(path).bytes(), damage));
    if (!damage.empty()) fail("{}: {}", path.string(), damage);
  }
  if (unpacked.empty()) fail("{} is empty; run replay_tests first", folder);
  return unpacked;
}

std::vector<std::string> runs;

}  // namespace

// Before the first input's time limit begins.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  runs = unpack_runs();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  testing::DamagedRun damaged(as_bytes(runs[data[0] % runs.size()]), {data + 1, size - 1});
  replay(damaged, false);
  FrozenRun own({data, size});
  replay(own, false);
  return 0;
}
