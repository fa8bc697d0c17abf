#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "binary/unwind_table.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

TEST(UnwindTable, GivesAnAddressTheSameRuleWhateverWasAskedBefore) {
  const Scratch scratch;
  const auto elf = ElfFile::open(scratch.compile("tests/unwind/programs/two_epilogues.c", "two"));
  const std::vector offsets{8, 16, 16, 16, 16, 16, 8, 8, 8, 16, 16, 16, 16, 16, 16, 8};
  const ElfSymbol main = *elf->find_symbol("main");
  ASSERT_EQ(main.size, offsets.size());
  std::vector<size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::ranges::shuffle(order, std::mt19937(seed));
    UnwindTable table(elf);
    for (const size_t at : order)
      EXPECT_EQ(table.rule(ElfAddress{raw(main.address) + at}).offset, offsets[at]) << at;
  }
}

}  // namespace
}  // namespace hotline::testing
