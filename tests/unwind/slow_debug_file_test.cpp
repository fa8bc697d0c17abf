#include <gtest/gtest.h>

#include <future>

#include "binary/unwind_table.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

TEST(SlowDebugFile, DoesNotHoldUpTheWalkAndGivesItsRulesLater) {
  const Scratch scratch;
  const std::string whole =
      scratch.compile("tests/record/programs/split.c", "whole", {"-fno-asynchronous-unwind-tables"});
  ASSERT_EQ(run({"strip", whole, "-o", scratch.path("stripped")}).status, 0);
  const auto debug_file = ElfFile::open(whole);
  const ElfAddress main = debug_file->find_symbol("main")->address;
  std::promise<void> arrival;
  const std::shared_future<void> arrived = arrival.get_future();
  UnwindTable table(ElfFile::open(scratch.path("stripped")), [=] { return arrived.wait(), debug_file; });

  EXPECT_EQ(table.rule(main).kind, UnwindRule::Kind::none);
  EXPECT_TRUE(table.is_reading_debug_file());
  arrival.set_value();
  EXPECT_TRUE(eventually([&] { return table.rule(main).kind == UnwindRule::Kind::simple; }));
  EXPECT_FALSE(table.is_reading_debug_file());
}

}  // namespace
}  // namespace hotline::testing
