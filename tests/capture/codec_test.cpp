#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/error.h"
#include "capture/perf/records.h"
#include "capture/wire_codec.h"

namespace hotline::testing {
namespace {

RC_GTEST_PROP(Wire, RoundTrips,
              (const std::vector<std::pair<uint64_t, std::string>>& pieces,
               const std::vector<uint64_t>& kernel, uint64_t rbx, bool cut)) {
  std::vector<MemoryPiece> memory;
  memory.reserve(pieces.size());
  for (const auto& [start, text] : pieces) memory.push_back({start, as_bytes(text)});
  Snapshot snapshot{.kernel_frames = kernel, .memory = memory, .stack_cut = cut};
  snapshot.registers.set(Register::rbx, rbx);

  const std::string wire = to_wire(snapshot);
  WireDecoder decoder;
  const Snapshot decoded = decoder.decode(as_bytes(wire));
  RC_ASSERT(decoded.registers.get(Register::rbx) == std::optional(rbx) &&
            !decoded.registers.get(Register::rbp));
  RC_ASSERT(decoded.stack_cut == cut);
  RC_ASSERT(std::ranges::equal(decoded.kernel_frames, kernel));
  RC_ASSERT(std::ranges::equal(decoded.memory, memory, [](const MemoryPiece& a, const MemoryPiece& b) {
    return a.start == b.start && as_text(a.bytes) == as_text(b.bytes);
  }));
}

RC_GTEST_PROP(PerfRecords, ASampleBorrowsOnlyFromItsRecord,
              (const std::vector<uint8_t>& small_words, uint32_t fields)) {
  std::vector<uint64_t> words{PERF_RECORD_SAMPLE};
  for (const uint8_t word : small_words) words.push_back(word % 24);
  const Bytes record(reinterpret_cast<const uint8_t*>(words.data()), 8 * words.size());
  PerfRecordParser parser({.sample_type = fields | PERF_SAMPLE_STACK_USER, .sample_regs_user = 0x180});
  try {
    for (const MemoryPiece& piece : parser.parse_sample(record).snapshot.memory) {
      RC_ASSERT(piece.bytes.data() >= record.data() &&
                piece.bytes.data() + piece.bytes.size() <= record.data() + record.size());
    }
  } catch (const Error&) {
    RC_SUCCEED("refused");
  }
}

RC_GTEST_PROP(PerfRecords, AStackIsAsLongAsItsRecordSaysOrIsLeftOut, ()) {
  const auto room = *rc::gen::inRange<uint64_t>(1, 20);
  const auto used = *rc::gen::inRange<uint64_t>(1, 8 * room + 40);
  std::vector<uint64_t> words{PERF_RECORD_SAMPLE, 8 * room};
  words.resize(2 + room);
  words.push_back(used);
  const Bytes record(reinterpret_cast<const uint8_t*>(words.data()), 8 * words.size());
  PerfRecordParser parser({.sample_type = PERF_SAMPLE_STACK_USER});
  RC_ASSERT_THROWS_AS(parser.parse_sample(record.first(record.size() - 1)), Error);
  const Snapshot snapshot = parser.parse_sample(record).snapshot;
  RC_ASSERT(snapshot.memory.size() == (used <= 8 * room ? 1U : 0U));
  if (snapshot.memory.empty()) return;
  RC_ASSERT(snapshot.memory[0].bytes.data() - record.data() == 16);
  RC_ASSERT(snapshot.memory[0].bytes.size() == used);
  RC_ASSERT(snapshot.stack_cut == (used == 8 * room));
}

}  // namespace
}  // namespace hotline::testing
