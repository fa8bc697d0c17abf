#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <memory>
#include <set>

#include "../../agents/malloc/sampled_blocks.h"

namespace hotline::testing {
namespace {

RC_GTEST_PROP(SampledBlocks, HoldWhatASetHolds,
              (const std::vector<std::pair<bool, uint8_t>>& steps, uint8_t shift)) {
  const auto blocks = std::make_unique<malloc_agent::SampledBlocks>();
  std::set<uint64_t> model;
  for (const auto& [inserts, number] : steps) {
    // Neighbours, or so far apart that they share a place in the filter.
    const uint64_t block = uint64_t{number % 16 + 1U} << (4 + shift % 32);
    if (inserts) {
      RC_ASSERT(blocks->insert(block));
      model.insert(block);
    } else {
      RC_ASSERT(blocks->erase(block) == (model.erase(block) == 1));
    }
    RC_ASSERT(blocks->size() == model.size());
    for (const uint64_t held : model) RC_ASSERT(blocks->may_contain(held));
    RC_ASSERT(!model.empty() || !blocks->may_contain(block));
  }
}

TEST(SampledBlocks, KeepAFilterThatHasOverflowed) {
  const auto blocks = std::make_unique<malloc_agent::SampledBlocks>();
  for (uint64_t i = 1; i <= 300; ++i) ASSERT_TRUE(blocks->insert(i << 30));
  for (uint64_t i = 1; i <= 300; ++i) EXPECT_TRUE(blocks->may_contain(i << 30) && blocks->erase(i << 30));
}

}  // namespace
}  // namespace hotline::testing
