#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "report/made_profile.h"
#include "support/paths.h"

// What goes into the page. What it then shows is tested in web/tests.

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// What the command says, and then the page.
std::string view(const Scratch& scratch, Arguments arguments) {
  arguments.insert(arguments.begin(), {"view", "-o", "out.html"});
  const Result result = run_hotline(arguments, {.directory = scratch.path()});
  EXPECT_EQ(result.status, 0) << result.err;
  return result.err + scratch.read("out.html");
}

TEST(View, EmbedsSampledFunctionsOfOnesOwnRecordingOnly) {
  const Scratch scratch;
  output_of({"record", "--", scratch.compile("tests/report/programs/hashing.c", "hashing"), "100"},
            {.directory = scratch.path()});
  const auto has_source = AllOf(HasSubstr("the page embeds the source of"), HasSubstr("// HOT"));
  EXPECT_THAT(view(scratch, {}), AllOf(has_source, Not(HasSubstr("UNSAMPLED"))));
  EXPECT_THAT(view(scratch, {"--no-source"}), Not(HasSubstr("// HOT")));
  ASSERT_EQ(run({"mv", "profile.hotline", "renamed.hotline"}, {.directory = scratch.path()}).status, 0);
  EXPECT_THAT(view(scratch, {"renamed.hotline"}), has_source);

  // Not even a copy with all its attributes, nor other content in the same file, passes as one's own.
  const auto is_foreign = AllOf(HasSubstr("not known to be your own"), Not(HasSubstr("// HOT")));
  ASSERT_EQ(run({"cp", "-a", "renamed.hotline", "copy.hotline"}, {.directory = scratch.path()}).status, 0);
  EXPECT_THAT(view(scratch, {"copy.hotline"}), is_foreign);
  EXPECT_THAT(view(scratch, {"renamed.hotline", "copy.hotline"}), is_foreign);
  ASSERT_EQ(run({"cp", "copy.hotline", "renamed.hotline"}, {.directory = scratch.path()}).status, 0);
  EXPECT_THAT(view(scratch, {"renamed.hotline"}), is_foreign);
  EXPECT_THAT(view(scratch, {"copy.hotline", "--source", source_path("tests/report")}), has_source);
}

TEST(View, EmbedsTheSourceOfOnesOwnCount) {
  if (find_program("php").empty()) GTEST_SKIP() << "php is not installed";
  const Scratch scratch;
  output_of({"count", "--", "php", source_path("tests/report/programs/hashing.php"), "0"},
            {.directory = scratch.path()});
  EXPECT_THAT(view(scratch, {}),
              AllOf(HasSubstr("// HOT"), HasSubstr("ZEND_MOD T"), Not(HasSubstr("UNSAMPLED"))));
  EXPECT_THAT(view(scratch, {"--no-source"}), Not(HasSubstr("ZEND_MOD T")));
}

TEST(View, KeepsAStrangersProfileToSourceFilesInsideTheAllowedFolder) {
  MadeProfile made;
  const Scratch& scratch = made.scratch;
  std::filesystem::create_directories(scratch.path("project/.git"));
  const std::string outside = scratch.write("config.php", "SECRET");
  scratch.write("project/app.c", "PUBLIC");
  for (const char* name : {".env", "key.pem", ".git/hook.c"})
    scratch.write(std::string("project/") + name, "SECRET");
  std::filesystem::create_symlink(outside, scratch.path("project/absolute.c"));
  std::filesystem::create_symlink("../config.php", scratch.path("project/relative.c"));
  std::filesystem::create_symlink("key.pem", scratch.path("project/renamed.c"));
  made.add("f@" + outside + ":1", 1);
  for (const std::string name : {"app.c", "config.php", "../config.php", ".env", "key.pem", ".git/hook.c",
                                 "absolute.c", "relative.c", "renamed.c"}) {
    made.add("f@" + name + ":1", 1).add("g@" + scratch.path("project/" + name) + ":1|java", 1);
  }
  EXPECT_THAT(view(scratch, {made.save()}), AllOf(Not(HasSubstr("SECRET")), Not(HasSubstr("PUBLIC"))));
  EXPECT_THAT(view(scratch, {made.save(), "--source", "project"}),
              AllOf(Not(HasSubstr("SECRET")), HasSubstr("PUBLIC")));
}

TEST(View, WritesNothingThatCouldEndItsDataEarly) {
  MadeProfile made;
  const std::string bad = "</script><!--/*SCRIPT*/";
  made.add("f", 1, {.time = 1, .thread = made.thread(1, bad, 1, bad)}).builder().note(bad);
  made.profile().marks.push_back({.text = made.builder().string("mark " + bad)});
  EXPECT_THAT(view(made.scratch, {made.save()}),
              AllOf(HasSubstr(R"(mark \u003c/script>\u003c!--/*SCRIPT*/)"), Not(HasSubstr("</script><!--"))));
}

TEST(View, RefusesTheNameOfAnExport) {
  MadeProfile made;
  const std::string file = made.add("f", 1).save();
  for (const std::string name : {"x.svg", "x.pb.gz", "x.json"}) {
    const Result result = run_hotline({"view", file, "-o", name}, {.directory = made.scratch.path()});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("hotline export -o " + name));
    EXPECT_FALSE(std::filesystem::exists(made.scratch.path(name)));
  }
}

TEST(View, OpensABrowserOnlyWithoutAnOutputName) {
  MadeProfile made;
  const std::string browser = made.scratch.write("browser", "#!/bin/sh\necho \"$1\" >>opened\n");
  ASSERT_EQ(chmod(browser.c_str(), 0700), 0);
  const std::string file = made.add("f", 1).save();
  const RunOptions options{.directory = made.scratch.path(), .environment = {{"BROWSER", browser}}};
  output_of({"view", file, "-o", "named.html"}, options);
  output_of({"view", file}, options);
  EXPECT_TRUE(eventually([&] {
    return std::filesystem::exists(made.scratch.path("opened")) &&
           made.scratch.read("opened") == file + ".html\n";
  }));
  EXPECT_THAT(
      run_hotline({"view", file}, {.directory = made.scratch.path(), .environment = {{"BROWSER", "false"}}})
          .err,
      HasSubstr("open made.hotline.html yourself"));
}

}  // namespace
}  // namespace hotline::testing
