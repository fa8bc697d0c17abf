#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "base/text.h"
#include "report/aggregate/call_tree.h"
#include "report/aggregate/rows.h"
#include "report/made_profile.h"
#include "report/text/terminal.h"

namespace hotline::testing {
namespace {

rc::Gen<std::vector<RowId>> small_paths() {
  return rc::gen::nonEmpty(rc::gen::container<std::vector<RowId>>(rc::gen::inRange<RowId>(1, 5)));
}

TEST(Tally, AgreesWithCountingEachSampleAlone) {
  EXPECT_TRUE(rc::check([] {
    MadeProfile made;
    std::map<std::string, std::pair<int64_t, int64_t>> expected;
    for (int sample = *rc::gen::inRange(1, 8); sample > 0; --sample) {
      const std::vector<RowId> path = *rc::gen::scale(0.2, small_paths());
      std::string stack;
      for (const RowId row : path) {
        stack += std::to_string(row) + (!stack.empty() && *rc::gen::arbitrary<bool>() ? "|inlined;" : ";");
      }
      made.add(stack, sample);
      expected[std::to_string(path.back())].first += sample;
      for (const RowId row : std::set(path.begin(), path.end()))
        expected[std::to_string(row)].second += sample;
    }
    decltype(expected) found;
    for (const Row& row : aggregate(made.profile(), Key::function))
      found[row.name] = {row.cost.self, row.cost.total};
    RC_ASSERT(found == expected);
  }));
}

TEST(CallTree, FoldingKeepsEveryRowAndInventsNoCall) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<RowId> path = *small_paths();
    CallTree tree;
    CallTree::NodeId node = 0;
    std::set<std::pair<RowId, RowId>> calls;
    for (const RowId row : path) {
      calls.emplace(tree.nodes()[node].row, row);
      node = tree.descend(node, row, false);
      RC_ASSERT(tree.nodes()[node].row == row);
    }
    std::set<RowId> kept;
    for (; node != 0; node = tree.nodes()[node].parent) {
      const CallTree::Node& each = tree.nodes()[node];
      kept.insert(each.row);
      RC_ASSERT(calls.contains({tree.nodes()[each.parent].row, each.row}));
      RC_ASSERT(tree.nodes()[each.parent].row != each.row);
    }
    RC_ASSERT(kept == std::set(path.begin(), path.end()));
  }));
}

TEST(Terminal, ShortenedTextFitsAndStaysWhole) {
  EXPECT_TRUE(rc::check([] {
    std::string text;
    for (const char* piece : *rc::gen::container<std::vector<const char*>>(
             rc::gen::element<const char*>("a", " ", "<", ">", "(", ")", "é", "漢", "e\u0301"))) {
      text += piece;
    }
    const auto width = *rc::gen::inRange<size_t>(0, 40);
    const std::string shorter = shorten(text, width, *rc::gen::element(Cut::start, Cut::middle, Cut::end));
    RC_ASSERT(display_width(shorter) <= width);
    RC_ASSERT(printable(shorter) == shorter);
    RC_ASSERT(display_width(text) > width || shorter == text);
    for (const std::string& line : lines_of(wrap(text, 12))) RC_ASSERT(display_width(line) <= 12U);
  }));
}

}  // namespace
}  // namespace hotline::testing
