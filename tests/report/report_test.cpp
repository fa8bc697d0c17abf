#include <gmock/gmock.h>

#include "base/error.h"
#include "report/filter.h"
#include "report/made_profile.h"
#include "report/text/terminal.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Column = std::map<std::string, int64_t>;

Column self_by(const std::string& file, const std::string& key, const Arguments& more = {}) {
  Arguments arguments{"report", file, "--by", key};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return column_of(json_output_of(arguments), "self");
}

Column self_where(const std::string& file, const Arguments& filters) {
  return self_by(file, "function", filters);
}

TEST(Report, JsonHasTheDocumentedForm) {
  MadeProfile made;
  made.add("main@m.c:4|start=2;mix@src/hash.c:12|start=10|inlined", 7).add("main@m.c:5|start=2;memcpy", 2);
  EXPECT_EQ(json_output_of({"report", made.save()}), R"({
    "unit": "samples", "total": 9, "complete": 9, "lost": 0,
    "rows": [{"name": "mix", "file": "src/hash.c", "line": 10, "self": 7, "total": 7},
             {"name": "memcpy", "self": 2, "total": 2},
             {"name": "main", "file": "m.c", "line": 2, "self": 0, "total": 9}]})"_json);
  EXPECT_EQ(json_output_of({"report", made.save(), "--by", "line"})["rows"], R"([
    {"name": "mix", "file": "src/hash.c", "line": 12, "self": 7, "total": 7},
    {"name": "memcpy", "self": 2, "total": 2},
    {"name": "main", "file": "m.c", "line": 4, "self": 0, "total": 7},
    {"name": "main", "file": "m.c", "line": 5, "self": 0, "total": 2}])"_json);
}

TEST(Report, KeepsApartFunctionsThatOnlyShareAName) {
  MadeProfile made;
  made.add("init@a.c:1", 3).add("init@b.c:1", 2).add("init@a.c:1|module=/lib/other.so", 1);
  const auto rows = json_output_of({"report", made.save()})["rows"];
  EXPECT_EQ(rows, R"([{"name": "init", "file": "a.c", "self": 4, "total": 4},
                      {"name": "init", "file": "b.c", "self": 2, "total": 2}])"_json);
}

TEST(Report, GivesEverySampleARowUnderEveryKey) {
  MadeProfile made;
  const ThreadId worker = made.thread(10, "php", 11, "worker");
  made.add("main|module=/bin/app;read|module=/lib/libc.so.6", 5, {.thread = worker});
  made.add("run@a.php:3|php|op=ZEND_ADD", 3, {.task = made.builder().string("GET /")}).add("", 2);
  const std::string file = made.save();
  EXPECT_EQ(self_by(file, "function"), (Column{{"read", 5}, {"run", 3}, {"[no stack]", 2}}));
  EXPECT_EQ(self_by(file, "module"), (Column{{"libc.so.6", 5}, {"[PHP]", 3}, {"[no stack]", 2}}));
  EXPECT_EQ(self_by(file, "opcode"), (Column{{"ZEND_ADD", 3}, {"[native code]", 7}}));
  EXPECT_EQ(self_by(file, "handler"), (Column{{"[no handler: PHP code]", 3}, {"[native code]", 7}}));
  EXPECT_EQ(self_by(file, "thread"), (Column{{"worker (11)", 5}, {"[no thread]", 5}}));
  EXPECT_EQ(self_by(file, "process"), (Column{{"php (10)", 5}, {"[no process]", 5}}));
  EXPECT_EQ(self_by(file, "task"), (Column{{"GET /", 3}, {"[no task]", 7}}));
}

TEST(Report, ChargesHelpersToTheirOpcodeButNotBuiltInFunctions) {
  MadeProfile made;
  made.add("f@a.php:1|php|op=ZEND_CONCAT;concat_function|vm;memcpy;page_fault|kernel", 4);
  made.add("f@a.php:2|php|op=ZEND_DO_ICALL;md5|php|builtin;md5_update", 3);
  made.add("f@a.php:2|php|op=ZEND_DO_ICALL", 1).add("f@a.php:3|php|op=ZEND_NEW;[gc]|php|activity;mark", 2);
  const Column expected{{"ZEND_CONCAT", 4}, {"[built-in functions]", 3}, {"ZEND_DO_ICALL", 1}, {"[gc]", 2}};
  EXPECT_EQ(self_by(made.save(), "opcode"), expected);
  EXPECT_EQ(self_by(made.save(), "opcode", {"--vm-frames"}), expected);
  EXPECT_EQ(column_of(json_output_of({"report", made.save(), "--by", "opcode"}), "total")["ZEND_DO_ICALL"],
            4);
}

TEST(Report, ShowsTheTextOfHotLinesAndWhatTheyCall) {
  MadeProfile made;
  const std::string source = made.scratch.write("a.c", "int f() {\r\n\tx *= 31;\r\n\tcopy(x);\r\n}");
  made.add("f@" + source + ":2", 6).add("f@" + source + ":3;memcpy;page_fault|kernel", 4);
  const std::string out = output_of({"report", made.save()}, {.directory = made.scratch.path()});
  EXPECT_EQ(line_with(out, "31"), "60.0% a.c:2 f x *= 31;");
  EXPECT_EQ(line_with(out, "copy(x)"), "40.0% a.c:3 f → memcpy copy(x);");
}

TEST(Report, AJavaMethodWithoutLinesIsNotChargedToADistantCaller) {
  MadeProfile made;
  made.add("Thread.run@Thread.java:840|java;App.work|java;App.hot|java;memcpy", 1);
  EXPECT_EQ(line_with(output_of({"report", made.save()}), "→"), "100.0% App.hot → memcpy");
}

TEST(Report, SharesOfADifferenceKeepTheirSigns) {
  const Scratch scratch;
  const std::string file = scratch.write("difference", "main;grew 20\nmain;shrank -30\n");
  const std::string out = output_of({"report", file});
  EXPECT_EQ(line_with(out, "grew"), "40.0% 40.0% 20 grew");
  EXPECT_EQ(line_with(out, "shrank"), "-60.0% -60.0% -30 shrank");
  EXPECT_THAT(run_hotline({"view", file, "-o", scratch.path("page")}).err, HasSubstr("negative amounts"));
}

TEST(Report, FitsTheTerminalAndAddsUp) {
  MadeProfile made;
  for (int i = 0; i < 500; ++i) {
    made.add("ns::Table<" + std::string(200, 'T') + ">::find" + std::to_string(i) + "(int)@" +
                 std::string(90, 'd') + "/t.cpp:" + std::to_string(9 + i) + "|module=/home/me/app",
             2);
  }
  const RunOptions narrow{.environment = {{"COLUMNS", "70"}}};
  const std::string out = output_of({"report", made.save()}, narrow);
  EXPECT_LE(lines_of(out).size(), 48U);
  for (const std::string& line : lines_of(out)) EXPECT_LE(display_width(line), 70U) << line;
  EXPECT_THAT(out, AllOf(HasSubstr("ns::Table<…>::find0(int)"), HasSubstr("t.cpp:9")));
  EXPECT_EQ(line_with(out, "more)"), "99.8% (499 more)");
  EXPECT_EQ(line_with(output_of({"report", made.save(), "--by", "function", "-n", "20"}, narrow), "more)"),
            "96.0% 960 (480 more)");
  EXPECT_THAT(output_of({"report", made.save(), "--all"}), HasSubstr(std::string(200, 'T') + ">::find499"));
}

TEST(Report, SaysWhatCannotBeTrustedInEveryForm) {
  MadeProfile made;
  made.add("main;f", 90).add("[truncated: stack copy full];f", 10);
  made.builder().note("inlined code is charged to its caller");
  Profile& profile = made.profile();
  profile.losses.push_back({.count = 7, .reason = made.builder().string("ring buffer full")});
  profile.header.period = kMillisecond;
  profile.cpu_time = kSecond;
  for (const Arguments& form : std::vector<Arguments>{{"report"},
                                                      {"report", "--tree"},
                                                      {"report", "--callers", "f"},
                                                      {"report", "--json"},
                                                      {"annotate", "f"}}) {
    Arguments arguments = form;
    arguments.push_back(made.save());
    EXPECT_THAT(
        output_of(arguments),
        AllOf(HasSubstr("10 samples (10.0%): stack copy full"), HasSubstr("7 samples lost: ring buffer full"),
              HasSubstr("893 ms of CPU time (89%) is in no sample"), HasSubstr("charged to its caller")));
  }
  const auto json = json_output_of({"report", made.save()});
  EXPECT_EQ(json["complete"], 90);
  EXPECT_EQ(json["lost"], 7);

  profile.cpu_time = 110 * kMillisecond;
  EXPECT_THAT(output_of({"report", made.save()}),
              AllOf(HasSubstr("100 ms sampled of 110 ms of CPU time"), Not(HasSubstr("in no sample"))));
}

TEST(Report, TellsRunningFromWaiting) {
  MadeProfile made;
  made.add("main;work", 25).add("main;sleep", 75, {.state = ThreadState::waiting});
  EXPECT_THAT(run_hotline({"report", made.save(), "--state", "waiting"}).err,
              HasSubstr("record with --wall"));
  made.profile().header.wall = true;
  const std::string out = output_of({"report", made.save()});
  EXPECT_THAT(out, HasSubstr("25.0% running, 75.0% waiting"));
  EXPECT_EQ(line_with(out, "main"), "100.0% 75.0% 0 main");
  EXPECT_EQ(self_where(made.save(), {"--state", "waiting"}), (Column{{"sleep", 75}}));
  EXPECT_EQ(self_where(made.save(), {"--state", "running"}), (Column{{"work", 25}}));
}

TEST(Report, ShowsCallsOfAnExactCount) {
  MadeProfile made;
  made.add("A.f|java", 9'000'000'000).profile().header.unit = "bytecodes";
  made.profile().call_counts = {{FunctionId{1}, 40}, {FunctionId{1}, 2}};
  EXPECT_EQ(line_with(output_of({"report", made.save()}), " 42 "), "100.0% 100.0% 9000000000 42 A.f");
  EXPECT_EQ(json_output_of({"report", made.save()})["rows"][0]["calls"], 42);
}

TEST(Report, DrawsTheTreeAndTheCallers) {
  MadeProfile made;
  made.add("main;parse;hash|inlined", 500).add("main;run;run;run;hash", 300).add("main;run", 199);
  made.add("main;rare", 1);
  EXPECT_THAT(lines_of(output_of({"report", made.save(), "--tree"})),
              ElementsAre("1000 samples",                       //
                          " total   self  function",            //
                          "100.0%         main",                //
                          " 50.0%           parse",             //
                          " 50.0%  50.0%      hash (inlined)",  //
                          " 49.9%  19.9%    run (recursive)",   //
                          " 30.0%  30.0%      hash",            //
                          "  0.1%           (1 more)"));
  EXPECT_THAT(lines_of(output_of({"report", made.save(), "--callers", "hash"})),
              ElementsAre("1000 samples",                                        //
                          "total   self  function, and beneath it its callers",  //
                          "80.0%  80.0%  hash",                                  //
                          "50.0%           parse",                               //
                          "50.0%             main",                              //
                          "30.0%           run (recursive)",                     //
                          "30.0%             main"));
  EXPECT_EQ(run_hotline({"report", made.save(), "--callers", "absent"}).status, 1);
  EXPECT_EQ(json_output_of({"report", made.save(), "--tree", "--focus", "hash"})["rows"], R"([
    {"name": "main", "self": 0, "total": 800, "depth": 0},
    {"name": "parse", "self": 0, "total": 500, "depth": 1},
    {"name": "hash", "self": 500, "total": 500, "depth": 2, "inlined": true},
    {"name": "run", "self": 0, "total": 300, "depth": 1, "recursive": true},
    {"name": "hash", "self": 300, "total": 300, "depth": 2}])"_json);
  EXPECT_EQ(json_output_of({"report", made.save(), "--tree", "--focus", "absent"})["rows"], "[]"_json);
}

TEST(Report, SurvivesStacks65000Deep) {
  MadeProfile made;
  std::string recursive = "main";
  std::string irregular = "main";
  for (int depth = 0; depth < 65'000; ++depth) {
    recursive += depth % 2 == 0 ? ";map" : ";fun";
    irregular += ";f" + std::to_string(depth);
  }
  const std::string file = made.add(recursive + ";leaf", 3).add(irregular, 1).save();
  EXPECT_EQ(column_of(json_output_of({"report", file}), "total")["map"], 3);
  const std::string tree = output_of({"report", file, "--tree"});
  EXPECT_THAT(tree, AllOf(HasSubstr("  fun (recursive)\n 75.0%  75.0%        leaf\n"),
                          HasSubstr("(64998 more) → f64999")));
  EXPECT_THAT(output_of({"report", file, "--callers", "f64999"}), HasSubstr("f64998"));
}

TEST(Report, KeepsControlCharactersFromTheTerminal) {
  MadeProfile made;
  const std::string bad = "\x1b]0,x\x07\r\xc2\x9b\xff";
  const std::string source = made.scratch.write(bad + ".c", "code" + bad);
  const ThreadId thread = made.thread(1, bad, 1, bad);
  made.add("f" + bad + "@" + source + ":1|op=" + bad, 1,
           {.thread = thread, .task = made.builder().string(bad)});
  made.builder().note(bad);
  made.profile().header.unit = made.profile().header.event = bad;
  const std::string file = made.save();
  std::string out = output_of({"report", file}) + output_of({"report", file, "--tree"}) +
                    output_of({"report", file, "--json"}) + output_of({"annotate", "f", file, "--asm"}) +
                    output_of({"diff", file, file}) + output_of({"diff", file, file, "--markdown"}) +
                    output_of({"annotate", "f", file, "--json"}) +
                    output_of({"report", file, "--focus", "absent"});
  for (const char* key : {"line", "own", "activity", "opcode", "process", "thread", "task"}) {
    out += output_of({"report", file, "--by", key});
  }
  EXPECT_THAT(out, HasSubstr("code\\x1b]0"));
  EXPECT_EQ(out.find_first_of("\x1b\x07\r\x9b\xff"), std::string::npos);
}

TEST(Report, RefusesWeightsThatOverflow) {
  MadeProfile made;
  EXPECT_THROW(select_samples(made.add("a", INT64_MAX).add("b", INT64_MAX).profile(), {}), Error);
}

TEST(Filter, ChoosesStacksByTheirFunctions) {
  MadeProfile made;
  made.add("main;parse;hash|inlined", 1).add("main;parse", 2).add("main;run;hash", 4);
  const std::string file = made.add("main;T::operator[](int)", 8).save();
  EXPECT_EQ(self_where(file, {"--focus", "^par"}), (Column{{"hash", 1}, {"parse", 2}}));
  EXPECT_EQ(self_where(file, {"--ignore", "hash", "--ignore", "oper"}), (Column{{"parse", 2}}));
  EXPECT_EQ(self_where(file, {"--only", "parse"}), (Column{{"parse", 2}}));
  EXPECT_EQ(self_where(file, {"--only", "hash", "--focus", "run"}), (Column{{"hash", 4}}));
  EXPECT_EQ(self_where(file, {"--focus", "T::operator[](int)"}), (Column{{"T::operator[](int)", 8}}));
  EXPECT_THAT(output_of({"report", file, "--focus", "absent"}), HasSubstr("No sample passes the filters"));
  EXPECT_EQ(run_hotline({"report", file, "--focus", "a("}).status, 2);
}

TEST(Report, IncompleteStacksOfADifferenceMayHaveShrunk) {
  MadeProfile made;
  made.add("main", 15).add("[truncated: too deep];walk", -5);
  EXPECT_EQ(line_with(output_of({"report", made.save()}), "incomplete"),
            "warning: incomplete stacks in -5 samples (-25.0%): too deep");
}

TEST(Filter, ChoosesThreadsProcessesTasksAndTimes) {
  MadeProfile made;
  made.add("a", 1, {.time = kSecond, .thread = made.thread(7, "app", 7, "pool-1")});
  made.add("b", 2, {.time = 2 * kSecond, .thread = made.thread(8, "db", 9, "pool-10")});
  made.add("c", 4, {.time = 3 * kSecond, .task = made.builder().string("<0.85.0> (erlang:apply/2)")});
  const std::string file = made.save();
  EXPECT_EQ(self_where(file, {"--thread", "pool-1"}), (Column{{"a", 1}}));
  EXPECT_EQ(self_where(file, {"--thread", "pool"}), (Column{{"a", 1}, {"b", 2}}));
  EXPECT_EQ(self_where(file, {"--thread", "9"}), (Column{{"b", 2}}));
  EXPECT_EQ(self_where(file, {"--thread", "10"}), Column{});
  EXPECT_EQ(self_where(file, {"--process", "db (8)"}), (Column{{"b", 2}}));
  EXPECT_EQ(self_where(file, {"--task", "<0.85.0>"}), (Column{{"c", 4}}));
  EXPECT_EQ(self_where(file, {"--from", "2", "--to", "3"}), (Column{{"b", 2}}));
  EXPECT_EQ(run_hotline({"report", file, "--from", "3", "--to", "2"}).status, 2);
}

TEST(Filter, ATaskKeepsItsOtherMeasures) {
  MadeProfile made;
  const auto of_task = [&](const char* task, const char* pid) {
    return Sample{.task = made.builder().string(task), .label = made.builder().string(pid)};
  };
  made.add("timed", 10, of_task("cart:init/1", "<0.85.0>"))
      .add("untimed", 20, of_task("shop:init/1", "<0.86.0>"));
  Profile& profile = made.profile();
  profile.measures.push_back({"alloc", "bytes", profile.samples});
  profile.samples.pop_back();
  const std::string file = made.save();
  const auto exported_bytes = [&](const std::string& task) {
    const std::string exported = made.scratch.path("task.pb.gz");
    output_of({"export", file, "--task", task, "-o", exported});
    return self_where(exported, {"--event", "alloc"});
  };
  EXPECT_EQ(exported_bytes("<0.85.0>"), (Column{{"timed", 10}}));
  EXPECT_EQ(exported_bytes("shop:init/1"), (Column{{"untimed", 20}}));
}

TEST(Filter, TakesThePartOfALongWaitThatIsInRange) {
  MadeProfile made;
  made.profile().header = {.period = kMillisecond, .wall = true};
  const std::string file =
      made.add("sleep", 2000, {.time = 2 * kSecond, .state = ThreadState::waiting}).save();
  EXPECT_EQ(self_where(file, {"--to", "1.5"}), (Column{{"sleep", 500}}));
  EXPECT_EQ(self_where(file, {"--from", "1.9", "--to", "2.1"}), (Column{{"sleep", 200}}));
  EXPECT_EQ(self_where(file, {"--from", "3"}), Column{});
}

TEST(Filter, HidesVmFramesUnlessAskedOrAlone) {
  MadeProfile made;
  const std::string file = made.add("main|vm;script|php;handler|vm", 3).add("main|vm;startup|vm", 1).save();
  EXPECT_EQ(column_of(json_output_of({"report", file}), "total"),
            (Column{{"script", 3}, {"main", 1}, {"startup", 1}}));
  EXPECT_EQ(self_where(file, {"--vm-frames"}), (Column{{"handler", 3}, {"startup", 1}}));
}

}  // namespace
}  // namespace hotline::testing
