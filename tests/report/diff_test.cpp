#include <gmock/gmock.h>

#include <filesystem>

#include "report/made_profile.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;
using Deltas = std::map<std::string, int64_t>;

class Diff : public ::testing::Test {
 protected:
  Arguments command(const Arguments& more = {}) {
    Arguments arguments{"diff", before.save(), after.save()};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }
  void count_bytecodes() { before.profile().header.unit = after.profile().header.unit = "bytecodes"; }

  MadeProfile before;
  MadeProfile after;
};

TEST_F(Diff, ShowsTheLargestChangesAndMarksNoise) {
  before.add("main;grew", 1000).add("main;steady", 1000).add("main;gone", 300);
  after.add("main;grew", 1500).add("main;steady", 1040).add("main;fresh", 100);
  const auto json = json_output_of(command());
  EXPECT_EQ(json["old"], 2300);
  EXPECT_EQ(json["new"], 2640);
  EXPECT_EQ(json["rows"][0], R"({"name": "grew", "old": 1000, "new": 1500, "delta": 500, "noise": false,
                                 "old_total": 1000, "new_total": 1500})"_json);
  const std::string out = output_of(command());
  EXPECT_EQ(line_with(out, "grew"), "1000 1500 +500 +50.0% +500 grew");
  EXPECT_EQ(line_with(out, "steady"), "1000 1040 +40 +4.0% +40 steady (noise)");
  EXPECT_EQ(line_with(out, "-300"), "300 0 -300 gone -300 gone");

  count_bytecodes();
  EXPECT_EQ(line_with(output_of(command()), "noise"), "");
}

TEST_F(Diff, PairsCodeThatMovedToAnotherFolderOrLine) {
  before.add("f@/one/a.c:12|start=10", 5).add("f@/one/a.c:13|start=10", 7);
  after.add("f@/two/a.c:32|start=30", 5).add("f@/two/a.c:33|start=30", 9);
  before.add("{closure}@a.php:3|start=3", 10).add("{closure}@a.php:8|start=8", 20);
  after.add("{closure}@a.php:8|start=8", 10).add("{closure}@a.php:13|start=13", 20);
  EXPECT_EQ(json_output_of(command())["rows"].size(), 3U);
  const auto rows = json_output_of(command({"--by", "line"}))["rows"];
  ASSERT_EQ(rows.size(), 4U);
  EXPECT_EQ(rows[0]["line"], 33);
  EXPECT_EQ(rows[0]["delta"], 2);
  EXPECT_EQ(rows[1]["delta"], 0);
}

TEST_F(Diff, NewAndGoneMeanAbsent) {
  before.add("main;parse", 100).add("main;load;read", 50);
  after.add("main;parse;lex", 100).add("main;load", 50);
  const std::string out = output_of(command());
  EXPECT_EQ(line_with(out, "parse"), "100 0 -100 -100.0% 0 parse");
  EXPECT_EQ(line_with(out, "load"), "0 50 +50 0 load");
  EXPECT_EQ(line_with(out, "lex"), "0 100 +100 new +100 lex");
  EXPECT_EQ(line_with(output_of(command({"--sort", "total"})), "parse"), "100 100 0 -100 parse (noise)");
}

TEST_F(Diff, LeadsWithOwnLinesEvenIfTheyMovedAndEndsWithNotes) {
  const std::string libc = "|module=/usr/lib/libc.so.6";
  before.add("main@a.c:3|start=1;f@a.c:12|start=10;qsort" + libc, 900)
      .add("main@a.c:3|start=1;f@a.c:13|start=10;puts" + libc, 200);
  after.add("main@a.c:3|start=1;f@a.c:13|start=10;qsort" + libc, 100)
      .add("main@a.c:3|start=1;f@a.c:14|start=10;puts" + libc, 200);
  after.builder().note("a remark");
  const std::string out = output_of(command());
  EXPECT_EQ(lines_of(out)[0], "1100 → 300 samples: -800 (-72.73%)");
  EXPECT_EQ(line_with(lines_of(out)[2], ""), "900 100 -800 -88.9% f → qsort a.c:13");
  EXPECT_EQ(line_with(out, "puts"), "200 200 0 f → puts (noise) a.c:14");
  EXPECT_EQ(line_with(out, "main"), "1100 300 -800 -72.7% 0 main a.c:1");
  EXPECT_EQ(lines_of(out).back(), "note: new: a remark");
  EXPECT_EQ(json_output_of(command())["rows"][0]["name"], "qsort");
  EXPECT_EQ(json_output_of(command({"--by", "own", "-n", "1"}))["rows"].size(), 1U);
}

TEST_F(Diff, DividesByTheWorkDoneAndSaysWhenThatMayBeNeeded) {
  for (MadeProfile* side : {&before, &after}) {
    side->add("serve", 9000).profile().header.period = kMillisecond;
    side->profile().duration = 10 * kSecond;
  }
  EXPECT_THAT(output_of(command()), HasSubstr("--per OLD,NEW"));
  const std::string out = output_of(command({"--per", "1000,5000"}));
  EXPECT_EQ(lines_of(out)[0], "9 ms → 1.8 ms for each unit of work: -7.2 ms (-80.00%)");
  EXPECT_EQ(line_with(out, "hint"), "");
  const auto json = json_output_of(command({"--per", "1000,5000"}));
  EXPECT_DOUBLE_EQ(json["percent"], -80);
  EXPECT_DOUBLE_EQ(json["rows"][0]["new"], 1.8);
  EXPECT_EQ(run_hotline(command({"--per", "5000,1000", "--fail-above", "2"})).status, 3);
  for (const char* bad : {"1000", "0,5", "-1,5", "a,b", "1,2,3", "nan,1", "inf,1", ""}) {
    EXPECT_EQ(run_hotline(command({"--per", bad})).status, 2) << bad;
  }
  after.profile().duration = 5 * kSecond;
  EXPECT_EQ(line_with(output_of(command()), "hint"), "");
}

TEST_F(Diff, KeepsNamesAsTextInMarkdown) {
  for (MadeProfile* side : {&before, &after}) {
    side->add("f", side == &before ? 100 : 400).builder().note("<b>@all</b> [x](y)");
    side->profile().strings[side->profile()[FunctionId{1}].name] = "operator|`<img>`";
  }
  const auto lines = lines_of(output_of(command({"--markdown"})));
  EXPECT_EQ(lines[0], "**100 → 400 samples: +300 (+300.00%)**");
  EXPECT_EQ(lines[2], "|--:|--:|--:|--:|--:|:--|");
  EXPECT_EQ(lines[3], "| 100 | 400 | +300 | +300.0% | +300 | `` operator\\|`<img>` `` |");
  EXPECT_EQ(lines.back(), R"(note: \<b\>@&#8203;all\</b\> \[x\](y))");
}

TEST_F(Diff, AllowsForDifferentRates) {
  before.add("f", 100).profile().header.period = 10 * kMillisecond;
  after.add("f", 1000).profile().header.period = kMillisecond;
  EXPECT_EQ(column_of(json_output_of(command({"--fail-above", "0"})), "delta"), Deltas{});
}

TEST_F(Diff, AllowsForDifferentPeriodsOfAnEvent) {
  before.add("f", 1000).profile().header = {.event = "page-faults", .event_period = 10};
  after.add("f", 300).profile().header = {.event = "page-faults:ppp", .event_period = 100};
  const Result result = run_hotline(command({"--fail-above", "2"}));
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("100 → 300 samples"));

  const std::string exported = before.scratch.path("before.pb.gz");
  output_of({"export", before.save(), "--format", "pprof", "-o", exported});
  EXPECT_EQ(json_output_of({"diff", exported, after.save()})["old"], 100);

  after.profile().header.event = "page-faults:u";
  EXPECT_THAT(run_hotline(command()).err, HasSubstr("cannot compare"));
}

TEST_F(Diff, TheGateTakesFoldedStacksOnlyIfNoneWasSkipped) {
  const auto status_against = [&](const std::string& text) {
    const std::string old_file = before.scratch.write("old", "a;b 100\na;c 100\n");
    return run_hotline({"diff", old_file, after.scratch.write("new", text), "--fail-above", "2"}).status;
  };
  EXPECT_EQ(status_against("# A comment\na;b 100\na;c 100\n"), 0);
  EXPECT_EQ(status_against("a;b 100\na;c 1,000\n"), 1);
  EXPECT_EQ(status_against("a;b 100\na;c 1e+06\n"), 3);
}

TEST_F(Diff, FailsOnlyAboveTheLimitOfTheFilteredTotal) {
  count_bytecodes();
  before.add("app", 10'000).add("harness", 10'000);
  after.add("app", 10'200).add("harness", 20'000);
  EXPECT_EQ(run_hotline(command({"--fail-above", "2", "--focus", "app"})).status, 0);
  EXPECT_EQ(run_hotline(command({"--fail-above", "2"})).status, 3);
  after.add("app", 1);
  const Result result = run_hotline(command({"--fail-above", "2", "--focus", "app", "--json"}));
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("the total grew by more than 2%: 10000 → 10201 bytecodes"));
}

TEST_F(Diff, NeverPassesWhatItCannotCompare) {
  before.add("old_name", 10);
  after.add("new_name", 1);
  for (const char* focus : {"old_name", "new_name", "typo"}) {
    const Result result = run_hotline(command({"--fail-above", "2", "--focus", focus}));
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("nothing to compare"));
  }
  EXPECT_EQ(run_hotline(command({"--fail-above", "nan"})).status, 2);

  const Arguments cut = command({"--fail-above", "2"});
  std::filesystem::resize_file(cut[2], std::filesystem::file_size(cut[2]) - 1);
  EXPECT_THAT(run_hotline(cut).err, HasSubstr("the new run is incomplete: the recording lacks its end"));

  after.profile().header.unit = "bytecodes";
  const Result result = run_hotline(command({"--fail-above", "2"}));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("cannot compare samples with bytecodes"));
}

}  // namespace
}  // namespace hotline::testing
