#include <gmock/gmock.h>

#include <filesystem>

#include "support/paths.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

TEST(Install, WorksAfterItsPrefixIsMoved) {
  const Scratch scratch;
  const Result install = run({"cmake", "--install", build_path(""), "--prefix", scratch.path("first")});
  ASSERT_EQ(install.status, 0) << install.err;
  std::filesystem::rename(scratch.path("first"), scratch.path("moved"));
  EXPECT_THAT(scratch.read("moved/share/man/man1/hotline.1"), HasSubstr(".TH HOTLINE"));

  const RunOptions elsewhere{.directory = scratch.path(), .ordinary_user = true};
  EXPECT_EQ(run({"moved/bin/hotline", "record", "--", "true"}, elsewhere).status, 0);
  const Result count = run({"moved/bin/hotline", "count", "--", "php", "-r", "echo 6 * 7;"}, elsewhere);
  EXPECT_EQ(count.out, "42");
  EXPECT_THAT(count.err, HasSubstr("bytecode instructions in 1 methods executed."));
}

}  // namespace
}  // namespace hotline::testing
