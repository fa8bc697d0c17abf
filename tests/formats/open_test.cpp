#include <fmt/core.h>

#include "base/error.h"
#include "fixtures.h"
#include "formats/common/gzip.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;

TEST(Open, AnUnknownFormatListsTheKnownOnes) {
  const Scratch scratch;
  for (const char* content : {"\x01\x02\x03 binary", "#include <a.h>\nint f();\nint g();\n#define N 10\n"}) {
    const Result result = run_hotline({"report", scratch.write("mystery", content)});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err,
                AllOf(HasSubstr("mystery: unknown format"), HasSubstr("pprof"), HasSubstr(".smp")));
  }
  EXPECT_THAT(run_hotline({"report", scratch.write("empty", "")}).err, HasSubstr("the file is empty"));
}

TEST(Open, AnyFormatMayBeGzippedEvenInSeveralMembers) {
  EXPECT_EQ(folded_text(open_bytes(gzip("a;b 1\n") + gzip("a;c 2\n")).profile), "a;b 1\na;c 2\n");
  EXPECT_EQ(total_of(open_bytes(gzip(recording_of(known_profile()))).profile), 100);
}

TEST(Open, ABombIsRefused) {
  const std::string member = gzip(std::string(8 << 20, 'a'));
  std::string bomb;
  for (int i = 0; i < 50; ++i) bomb += member;
  const Result result = run_hotline({"report", Scratch().write("bomb.gz", bomb)});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("unpacks to more than 64 MiB"));
}

TEST(Open, SeveralFilesMergeUnlessTheirUnitsDiffer) {
  const Scratch scratch;
  const std::string recording = scratch.write("a.hotline", recording_of(known_profile()));
  EXPECT_EQ(self_by_name(open_profiles({recording, scratch.write("b.txt", "main;mix 7\n")}).profile)["mix"],
            67);

  const std::string count = scratch.write("count.hotline", recording_of({.header = {.unit = "bytecodes"}}));
  const Result result = run_hotline({"report", recording, count});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("count.hotline: its unit is bytecodes"));
}

TEST(Open, OfManyFilesTheFirstBadOneIsNamed) {
  const Scratch scratch;
  std::vector<std::string> paths(30, scratch.write("a.hotline", recording_of(known_profile())));
  EXPECT_EQ(total_of(open_profiles(paths).profile), 30 * total_of(known_profile()));
  paths[20] = scratch.write("count.hotline", recording_of({.header = {.unit = "bytecodes"}}));
  paths[21] = scratch.path("missing.hotline");
  EXPECT_THAT([&] { open_profiles(paths); },
              ::testing::ThrowsMessage<Error>(HasSubstr("count.hotline: its unit")));
}

TEST(Open, ARecordingWithoutItsTailSucceedsAndADamagedOneFails) {
  std::string bytes;
  RecordingWriter writer([&](std::string_view more) { bytes += more; });
  Profile profile = known_profile();
  writer.flush(profile);
  const size_t first_chunk_end = bytes.size();
  writer.finish(profile);
  const auto export_of = [](const std::string& file) {
    return run_hotline({"export", "-", "--format", "folded"}, {.input = file});
  };

  const Result cut = export_of(bytes.substr(0, bytes.size() - 3));
  EXPECT_EQ(cut.status, 0);
  EXPECT_THAT(cut.out, HasSubstr("main;run;mix 60\n"));
  EXPECT_THAT(cut.err, HasSubstr("lacks its end"));

  bytes.back() ^= 1;
  const Result damaged = export_of(bytes);
  EXPECT_EQ(damaged.status, 1);
  EXPECT_EQ(damaged.out, cut.out);
  EXPECT_THAT(damaged.err, HasSubstr(fmt::format("offset {}: a chunk fails its checksum", first_chunk_end)));
}

TEST(Dump, PrintsEveryRecordOfARecordingOrAnImport) {
  const Scratch scratch;
  const std::string path = scratch.write("a.hotline", recording_of(known_profile()));
  EXPECT_THAT(run_hotline({"dump", path}).out,
              AllOf(::testing::StartsWith("chunk offset=12\nheader unit=\"samples\" event=\"cpu-clock\""),
                    HasSubstr("\nmodule 1 path=\"/opt/app\" build_id=\"ab12\"\n"),
                    HasSubstr("name=\"mix\" file=\"hash.h\" line=3 kind=native inlined\n"),
                    HasSubstr("weight=10 task=\"GET /\"\n"), ::testing::EndsWith("\nend\n")));
  EXPECT_THAT(run_hotline({"dump", path, "-q"}).out,
              AllOf(HasSubstr("\nthread 2 "), Not(HasSubstr("\nsample "))));
  EXPECT_THAT(run_hotline({"dump", path, "--function", "mix"}).out,
              AllOf(HasSubstr("address=0x1020"), Not(HasSubstr("\"main\""))));
  EXPECT_THAT(run_hotline({"dump", scratch.write("a.txt", "a\x1b[2J 3\n")}).out,
              AllOf(HasSubstr("name=\"a\\x1b[2J\""), HasSubstr("weight=3")));
}

TEST(Open, WithoutAFileSaysHowToGetOne) {
  const Scratch scratch;
  const Result result = run_hotline({"report"}, {.directory = scratch.path()});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("there is no profile.hotline here; name a file, or make one"));
}

TEST(Output, NeverReplacesItsInput) {
  const Scratch scratch;
  const std::string path = scratch.write("a.txt", "a;b 1\n");
  const std::string other = scratch.write("b.txt", "a;b 2\n");
  for (const Arguments& command : std::vector<Arguments>{{"export", path, "--format", "pprof", "-o", path},
                                                         {"view", path, "-o", path},
                                                         {"view", other, "--base", path, "-o", path}}) {
    EXPECT_EQ(run_hotline(command).status, 2);
    EXPECT_EQ(scratch.read("a.txt"), "a;b 1\n");
  }
}

TEST(Export, SaysWhyItIsEmpty) {
  EXPECT_THAT(run_hotline({"export", "-", "--format", "folded", "--focus", "typo"}, {.input = "a;b 1\n"}).err,
              HasSubstr("no sample passes the filters"));
}

}  // namespace
}  // namespace hotline::testing
