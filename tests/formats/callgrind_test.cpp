#include "base/error.h"
#include "fixtures.h"
#include "formats/callgrind/write.h"
#include "profile/builder.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

TEST(Callgrind, AnnotateShowsSelfInclusiveAndLineCosts) {
  if (find_program("callgrind_annotate").empty()) GTEST_SKIP() << "Valgrind is not installed";
  const Scratch scratch;
  scratch.write("hash.h", "one\ntwo\nthe hot line\n");
  const std::string recording = scratch.write("a.hotline", recording_of(known_profile()));
  ASSERT_EQ(run_hotline({"export", recording, "--format", "callgrind", "-o", scratch.path("out")}).status, 0);
  const auto annotate = [&](const std::string& option) {
    const Result result = run({"callgrind_annotate", "--threshold=100", "--show-percs=no", option, "out"},
                              {.directory = scratch.path()});
    EXPECT_EQ(result.err, "");
    return result.out;
  };
  EXPECT_THAT(annotate("--auto=yes"),
              AllOf(ContainsRegex("100 +PROGRAM TOTALS"), ContainsRegex("60 +hash.h:mix \\[/opt/app\\]"),
                    ContainsRegex("25 +app.c:run"), ContainsRegex("10 +table.inc:run"),
                    ContainsRegex("5 +\\?\\?\\?:ns::f\\(int, char\\)"), ContainsRegex("60 +the hot line")));
  // `run` recurs in 10 samples, which must count once.
  EXPECT_THAT(annotate("--inclusive=yes"),
              AllOf(ContainsRegex("95 +app.c:run"), ContainsRegex("95 +app.c:main")));
}

TEST(Callgrind, FunctionsOfOneNameStayApart) {
  ProfileBuilder builder;
  for (const SiteFunction& function :
       {SiteFunction{"init", "a.c", 1}, SiteFunction{"init", "b.c", 1}, SiteFunction{"{closure}", "a.php", 3},
        SiteFunction{"{closure}", "a.php", 8}, SiteFunction{"free", "", 0, "/a.so"},
        SiteFunction{"free", "", 0, "/b.so"}}) {
    builder.profile().samples.push_back(
        {.stack = builder.stack({}, builder.location({{std::make_shared<SiteFunction>(function)}}))});
  }
  std::string text;
  write_callgrind(builder.profile(), [&](std::string_view piece) { text += piece; });
  std::vector<std::string> lines = split(text, '\n');
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with("fn="); });
  EXPECT_THAT(lines, ElementsAre("fn=(1) init", "fn=(2) init", "fn=(3) {closure} (line 3)",
                                 "fn=(4) {closure} (line 8)", "fn=(5) free (/a.so)", "fn=(6) free (/b.so)"));
}

TEST(Callgrind, RefusesNegativeCosts) {
  EXPECT_THROW(write_callgrind({.samples = {{.weight = -1}}}, [](std::string_view /*text*/) {}), Error);
}

}  // namespace
}  // namespace hotline::testing
