#include "profile/tree_edges.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>

namespace hotline::testing {
namespace {

TEST(TreeEdges, InternStacksAsAMapWould) {
  EXPECT_TRUE(rc::check([] {
    TreeEdges<StackId> edges;
    Table<StackId, Stack> stacks;
    std::map<std::tuple<StackId, LocationId, bool>, uint32_t> expected;
    for (int step = 0; step < 50; ++step) {
      const Stack stack{StackId{*rc::gen::inRange(0U, stacks.size())}, LocationId{*rc::gen::inRange(0U, 3U)},
                        *rc::gen::arbitrary<bool>()};
      const uint32_t id =
          expected.try_emplace({stack.caller, stack.location, stack.vm_frame}, stacks.size()).first->second;
      RC_ASSERT(index_of(intern_stack(stack, edges, stacks)) == id);
    }
  }));
}

}  // namespace
}  // namespace hotline::testing
