#include <fmt/core.h>
#include <gmock/gmock.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <filesystem>

#include "binary/elf_file.h"
#include "report/made_profile.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kLoop =
    "int before() { return 0; }\n"
    "int sum(int n) {\n"
    "  int total = twice(n);\n"
    "  total += other(n);\n"
    "  return total;\n"
    "}\n"
    "int after() { return 1; }\n";

// The first figure on the line that holds `part`.
double first_share(const std::string& text, const std::string& part) {
  double share = 0;
  RE2::PartialMatch(line_with(text, part), R"(^([\d.]+)%)", &share);
  return share;
}

std::string record_in(const Scratch& scratch, const Arguments& command) {
  Arguments arguments{"record", "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  output_of(arguments, {.directory = scratch.path()});
  return scratch.path("profile.hotline");
}

TEST(Annotate, ShowsCostsBesideLinesAndInlinedCalleesBeneath) {
  MadeProfile made;
  const std::string sum = "sum@" + made.scratch.write("a.c", kLoop);
  const std::string twice = "twice@" + made.scratch.write("a.h", "  return n << 1;");
  made.add(sum + ":3|start=2;" + twice + ":1|inlined", 50).add(sum + ":3|start=2", 10);
  made.add(sum + ":4|start=2;other;" + sum + ":4|start=2;other", 40);
  const std::string out = output_of({"annotate", "sum", made.save()});
  EXPECT_THAT(out, EndsWith(" self  total  samples  line  source\n"
                            "                          2  int sum(int n) {\n"
                            "10.0%  60.0%       10     3    int total = twice(n);\n"
                            "50.0%  50.0%       50            ↳ twice a.h:1  return n << 1;\n"
                            "       40.0%              4    total += other(n);\n"
                            "                          5    return total;\n"
                            "                          6  }\n"));
}

TEST(Annotate, TakesAPartOfANameAndListsSeveralMatches) {
  MadeProfile made;
  const std::string file = made.add("ns::get(int)", 1).add("ns::get_all()", 2).add("ns::set_all()", 3).save();
  EXPECT_THAT(output_of({"annotate", "get", file}),
              AllOf(HasSubstr("\nns::get(int)\n"), Not(HasSubstr("get_all"))));
  EXPECT_THAT(output_of({"annotate", "_all", file}),
              AllOf(HasSubstr("2 functions match"), HasSubstr("get_all"), HasSubstr("set_all")));
  made.add("JS:*hot /app.js:3:1", 1).add("v8::Snapshot()", 1);
  EXPECT_THAT(output_of({"annotate", "hot", made.save()}), Not(HasSubstr("Snapshot")));
  const Result absent = run_hotline({"annotate", "put", file});
  EXPECT_EQ(absent.status, 1);
  EXPECT_THAT(absent.err, HasSubstr("no sampled function has 'put' in its name"));
}

TEST(Annotate, FindsMovedSourcesButNeverGuessesBetweenTwo) {
  MadeProfile made;
  for (const char* folder : {"tree/lib", "tree/x/util", "tree/y/util"}) {
    std::filesystem::create_directories(made.scratch.path(folder));
    made.scratch.write(folder + std::string("/a.c"), kLoop);
  }
  const std::string file = made.add("sum@/gone/lib/a.c:4", 1).add("twin@/gone/util/a.c:4", 1).save();
  const std::string tree = made.scratch.path("tree");
  EXPECT_THAT(output_of({"annotate", "sum", file}), HasSubstr("cannot find /gone/lib/a.c"));
  EXPECT_THAT(output_of({"annotate", "sum", file, "--source", tree}), HasSubstr("total += other(n);"));
  EXPECT_THAT(output_of({"annotate", "twin", file, "--source", tree}), HasSubstr("cannot find"));
  EXPECT_EQ(run_hotline({"annotate", "sum", file, "--source", tree + "/absent"}).status, 1);
}

TEST(Annotate, FindsJavaSourcesByPackageInFoldersAndArchives) {
  const Scratch sources;
  std::filesystem::create_directories(sources.path("app/src/main/java/com/x"));
  sources.write("Box.java", "package com.wrong;\nWRONG\n");
  const std::string root = sources.path("app/src/main/java");
  sources.write("app/src/main/java/com/x/Box.java", "package com.x;\nRIGHT\n");
  MadeProfile made;
  made.add("com.x.Box$Inner.get(java.lang.String)@Box.java:2|java", 1);
  const auto annotate = [&](const Arguments& more, const std::string& directory = "") {
    Arguments arguments{"annotate", "get", made.save()};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return output_of(arguments, {.directory = directory});
  };
  EXPECT_THAT(annotate({}, sources.path()), HasSubstr("RIGHT"));
  EXPECT_THAT(annotate({"--source", sources.path()}), HasSubstr("RIGHT"));

  if (find_program("jar").empty()) GTEST_SKIP() << "jar is not installed";
  ASSERT_EQ(run({"jar", "cf", sources.path("box-sources.jar"), "-C", root, "com"}).status, 0);
  std::filesystem::remove_all(sources.path("app"));
  EXPECT_THAT(annotate({"--source", sources.path("box-sources.jar")}), HasSubstr("RIGHT"));
  EXPECT_THAT(annotate({"--source", sources.path()}), HasSubstr("RIGHT"));
  std::filesystem::rename(sources.path("box-sources.jar"), sources.path("src.zip"));
  EXPECT_THAT(annotate({"--source", sources.path("Box.java")}), HasSubstr("cannot find"));
  made.builder().module(sources.path("server/libjvm.so"));
  EXPECT_THAT(annotate({}), HasSubstr("RIGHT"));
}

TEST(Annotate, FlagsASourceThatIsNewerThanTheRecording) {
  MadeProfile made;
  made.add("sum@" + made.scratch.write("a.c", kLoop) + ":4", 1);
  made.profile().header.start = clock_now(CLOCK_REALTIME) + kSecond;
  EXPECT_THAT(output_of({"annotate", "sum", made.save()}), Not(HasSubstr("newer")));
  made.profile().header.start -= 3600 * kSecond;
  EXPECT_THAT(output_of({"annotate", "sum", made.save()}), HasSubstr("a.c is newer than the recording"));
  EXPECT_THAT(output_of({"report", made.save()}), HasSubstr("newer than the recording"));
}

TEST(Annotate, FlagsASourceThatWasEditedAfterTheBuildOrAnUndatedProfile) {
  MadeProfile made;
  const std::string binary = made.scratch.write("app", "");
  const std::string source = made.scratch.write("a.c", kLoop);
  const std::string profile = made.add("sum@" + source + ":4|module=" + binary, 1).save();
  const auto after_ageing = [&](const std::string& path) {
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
    return output_of({"annotate", "sum", profile});
  };
  EXPECT_THAT(after_ageing(source), Not(HasSubstr("newer")));
  after_ageing(binary);
  EXPECT_THAT(after_ageing(binary), HasSubstr("a.c is newer than the binary"));
  after_ageing(profile);
  EXPECT_THAT(after_ageing(profile), HasSubstr("a.c is newer than the recording"));
}

TEST(Annotate, ReadsSourcesAsEditorsSaveThem) {
  using namespace std::string_literals;
  for (const std::string& text :
       {"é();\rg();\r"s, "\xef\xbb\xbf\xc3\xa9();\r\n"s, "\xff\xfe\xe9\0(\0)\0;\0\r\0\n\0"s}) {
    MadeProfile made;
    made.add("f@" + made.scratch.write("a.c", text) + ":1", 1);
    EXPECT_EQ(line_with(output_of({"annotate", "f", made.save()}), "();"), "100.0% 100.0% 1 1 é();");
  }
}

TEST(Annotate, ReadsOnlyRegularSourceFilesOfBoundedSize) {
  MadeProfile made;
  const std::string secret = made.scratch.write("id_rsa", "SECRET");
  std::filesystem::create_symlink(secret, made.scratch.path("link.c"));
  ASSERT_EQ(mkfifo(made.scratch.path("pipe.c").c_str(), 0600), 0);
  std::filesystem::resize_file(made.scratch.write("huge.c", "SECRET\n"), uint64_t{1} << 30);
  for (const char* name : {"id_rsa", "link.c", "pipe.c", "huge.c"})
    made.add("f@" + made.scratch.path(name) + ":1", 1);
  made.add("f@" + made.scratch.write("short.c", "f()") + ":4294967295", 1);
  EXPECT_THAT(output_of({"annotate", "f", made.save()}) + output_of({"report", made.save()}),
              AllOf(Not(HasSubstr("SECRET")), HasSubstr("cannot find"), HasSubstr("short.c is too short")));
}

TEST(Annotate, ShowsMachineCodeOnlyOfTheRecordedBuild) {
  const Scratch scratch;
  const std::string source = "tests/report/programs/hashing.c";
  const std::string file = record_in(scratch, {scratch.compile(source, "hashing"), "300"});
  const std::string out = output_of({"annotate", "digest", file, "--asm"});
  // The processor decides how many samples slip from the slow instruction to the loop's own.
  EXPECT_GT(first_share(out, "// CALL") + first_share(out, "++round"), 95) << out;
  EXPECT_GT(first_share(out, "// CALL"), 2 * first_share(out, "++round")) << out;
  EXPECT_THAT(line_with(out, "// HOT"),
              HasSubstr("↳ scramble hashing.c:" + std::to_string(line_of(source, "// HOT"))));
  EXPECT_THAT(out, ContainsRegex("// HOT\n(.*\n)*.* [0-9a-f]+: div r"));
  EXPECT_GT(first_share(output_of({"annotate", "main", file, "--asm"}), "call digest"), 80);

  scratch.compile(source, "hashing", {"-O1"});
  EXPECT_THAT(output_of({"annotate", "digest", file, "--asm"}),
              AllOf(HasSubstr("hashing is not the build that was recorded"), Not(HasSubstr("div r"))));
}

TEST(Annotate, ShowsTheWaitingOfAMachineInstruction) {
  MadeProfile made;
  const auto elf = ElfFile::open(made.scratch.compile("tests/report/programs/hashing.c", "hashing"));
  ProfileBuilder& builder = made.builder();
  const Location entry = builder.to_location({named_frame("digest", FrameKind::native)},
                                             builder.module(elf->path(), elf->build_id()),
                                             raw(elf->find_symbol("digest")->address));
  made.profile().header.wall = true;
  made.add("", 1, {.stack = builder.stack({}, builder.location(entry))});
  made.add("", 3, {.stack = StackId{1}, .state = ThreadState::waiting});
  EXPECT_THAT(line_with(output_of({"annotate", "digest", made.save(), "--asm"}),
                        fmt::format(" {:x}: ", entry.address)),
              ::testing::StartsWith("100.0% 100.0% 75.0% 4 "));
}

TEST(Annotate, ShowsJavaBytecodes) {
  if (find_program("javac").empty()) GTEST_SKIP() << "javac is not installed";
  const Scratch scratch;
  ASSERT_EQ(
      run({"javac", "-d", scratch.path(), scratch.copy(source_path("tests/report/programs/Hashing.java"))})
          .status,
      0);
  const std::string file = record_in(scratch, {"java", "-cp", ".", "demo.Hashing", "1000"});
  const std::string out = output_of({"annotate", "digest", file, "--asm", "--focus", "digest"});
  EXPECT_GT(first_share(out, "// HOT"), 60) << out;
  EXPECT_THAT(out, AllOf(HasSubstr("static long digest("), ContainsRegex("// HOT\n(.*\n)*.*: ldiv\n")));
}

TEST(Annotate, ShowsPhpOpcodesWithHandlers) {
  if (find_program("php").empty()) GTEST_SKIP() << "php is not installed";
  const Scratch scratch;
  const std::string file =
      record_in(scratch, {"php", source_path("tests/report/programs/hashing.php"), "300"});
  const std::string out = output_of({"annotate", "digest", file, "--asm", "--focus", "digest"});
  EXPECT_GT(first_share(out, "// HOT"), 60) << out;
  EXPECT_THAT(out, ContainsRegex(R"(%.*: ZEND_MOD .*\(ZEND_MOD_SPEC_)"));
}

TEST(Annotate, ShowsEveryClauseOfAnErlangFunction) {
  if (find_program("erlc").empty()) GTEST_SKIP() << "erlc is not installed";
  const Scratch scratch;
  scratch.copy(source_path("tests/report/programs/hashing.erl"));
  ASSERT_EQ(run({"erlc", "hashing.erl"}, {.directory = scratch.path()}).status, 0);
  const std::string file = record_in(scratch, {"erl", "-noshell", "-run", "hashing", "main", "300"});
  const std::string out = output_of({"annotate", "digest", file, "--focus", "digest"});
  EXPECT_GT(first_share(out, "% HOT"), 60) << out;
  EXPECT_THAT(out, AllOf(HasSubstr("digest(0, State) ->"), Not(HasSubstr("never_called"))));
}

}  // namespace
}  // namespace hotline::testing
