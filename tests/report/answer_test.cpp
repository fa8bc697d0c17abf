#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>

#include "report/made_profile.h"
#include "support/paths.h"
#include "support/stacks.h"

// The first answer, and the other reports that lead with own code.

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Weights = std::map<std::string, int64_t>;

class Answer : public ::testing::Test {
 protected:
  void SetUp() override { made.profile().header.period = kMillisecond; }

  // A service with a library above and beneath its own code, and a busy VM.
  void add_service() {
    const std::string source =
        made.scratch.write("shop.c", "void serve() {\n  render(page);\n  sum += x;\n}\n");
    const std::string loop = "loop@l.c:1|module=/usr/lib/libweb.so;";
    const std::string serve = loop + "serve@" + source;
    made.add(serve +
                 ":2|start=1;[unknown: "
                 "libf.so+0x10]|module=/usr/lib/libf.so;format@f.c:5|module=/usr/lib/libf.so;memcpy" +
                 libc,
             30);
    made.add(serve + ":2|start=1;[garbage collection]|activity", 8)
        .add(serve + ":3|start=1", 5)
        .add(loop + "read" + libc, 7);
    made.builder().function(SiteFunction{.name = "java.lang.Thread.run", .runtime = RuntimeKind::java});
    made.add("CompileBroker::compiler_thread_loop|module=/j/libjvm.so;Parse::run|module=/j/libjvm.so", 50);
  }
  std::string report(Arguments more = {}) {
    made.save("profile.hotline");
    more.insert(more.begin(), "report");
    return output_of(more, {.directory = made.scratch.path()});
  }
  nlohmann::json rows_by(const std::string& key, Arguments more = {}) {
    more.insert(more.begin(), {"report", made.save(), "--by", key});
    return json_output_of(more);
  }

  MadeProfile made;
  const std::string libc = "|module=/lib/libc.so.6";
};

TEST_F(Answer, LeadsWithTheActivitiesAndTheCostliestOwnLine) {
  add_service();
  const std::string out = report();
  EXPECT_EQ(lines_of(out)[0], "application 42%, JIT compiler 50%, garbage collection 8%");
  EXPECT_EQ(line_with(lines_of(out)[3], ""), "38.0% shop.c:2 serve → format render(page);");
  EXPECT_EQ(line_with(out, "f.c:5"), "30.0% f.c:5 format → memcpy");
  EXPECT_THAT(out, AllOf(HasSubstr("taken as own code: ./;"), HasSubstr("hint: the JIT is still warming up"),
                         HasSubstr("hotline annotate serve\n"), Not(HasSubstr("Parse::run"))));
}

TEST_F(Answer, JsonAddsUpAndCanBeLimited) {
  add_service();
  const auto own = rows_by("own");
  EXPECT_EQ(column_of(own, "self"), (Weights{{"serve", 43}, {"[JIT compiler]", 50}, {"[libraries]", 7}}));
  const auto row = own["rows"][1];
  EXPECT_EQ(row["line"], 2);
  EXPECT_EQ(row["via"], "format");
  EXPECT_EQ(row["source"], "render(page);");
  EXPECT_EQ(column_of(rows_by("activity"), "self"),
            (Weights{{"application", 42}, {"[JIT compiler]", 50}, {"[garbage collection]", 8}}));

  const auto limited = rows_by("function", {"--sort", "total", "-n", "3"});
  EXPECT_EQ(column_of(limited, "total"),
            (Weights{{"Parse::run", 50}, {"CompileBroker::compiler_thread_loop", 50}, {"loop", 50}}));
  EXPECT_EQ(limited["omitted"]["self"], 50);
  EXPECT_EQ(run_hotline({"report", made.save(), "-n", "0"}).status, 2);
}

TEST_F(Answer, AClosureSharesItsLineWithTheFunctionAroundIt) {
  made.add("f@a.php:7|php|start=5;usort|php|builtin;{closure}@a.php:7|php|start=7", 6)
      .add("f@a.php:7|php|start=5;usort|php|builtin", 3);
  EXPECT_EQ(
      rows_by("own")["rows"],
      R"([{"name": "f", "file": "a.php", "line": 7, "self": 9, "total": 9, "via": "usort", "via_self": 3}])"_json);
}

TEST_F(Answer, WaitsAreInSecondsBesideOwnLinesAndIdleThreadsAreSetAside) {
  made.profile().header.wall = true;
  const Sample waiting{.state = ThreadState::waiting};
  made.add("clerk@/s/a.c:9;pthread_mutex_lock@mutex.c:1" + libc + ";futex_wait@futex.h:2" + libc, 1500,
           waiting);
  made.add("clerk@/s/a.c:10", 500).add("main@/s/a.c:20;accept@accept.c:1" + libc, 8000, waiting);
  const std::string out = report();
  EXPECT_EQ(lines_of(out)[0], "application 100% (lock 75%, running 25%); 8.000 s idle set aside");
  EXPECT_EQ(line_with(out, "a.c:9"), "75.0% 1.500 s /s/a.c:9 clerk → pthread_mutex_lock lock");
  EXPECT_THAT(out + report({"--tree"}), AllOf(Not(HasSubstr("futex.h")), Not(HasSubstr("accept"))));
  EXPECT_EQ(column_of(rows_by("wait"), "self"), (Weights{{"lock", 1500}, {"running", 500}, {"idle", 8000}}));
  EXPECT_EQ(column_of(rows_by("own"), "total"), (Weights{{"clerk", 2000}, {"[idle]", 8000}}));

  made.profile().header.wall = false;
  EXPECT_THAT(run_hotline({"report", made.save(), "--by", "wait"}).err, HasSubstr("record with --wall"));
}

TEST_F(Answer, WithoutOwnCodeItShowsFunctionsAndSaysWhy) {
  made.add("[unknown: dash+0x20]|module=/usr/bin/dash", 1, {.thread = made.thread(2, "dash", 2, "dash")});
  made.add("[unknown: gzip+0x10]|module=/usr/bin/gzip", 9, {.thread = made.thread(1, "gzip", 1, "gzip")});
  for (const std::string& out : {report(), report({"--by", "own"})}) {
    EXPECT_EQ(line_with(out, "0x10"), "90.0% 90.0% 9 [unknown: gzip+0x10] gzip");
    EXPECT_THAT(out, HasSubstr("no own code: the program has no symbols"));
  }
  EXPECT_THAT(report(), HasSubstr("hint: gzip has no lines; install its -dbgsym"));
}

TEST_F(Answer, GivesAtMostTwoHintsThatTheProfileSupports) {
  made.add("main|module=/home/me/app", 100);
  EXPECT_THAT(report(), AllOf(HasSubstr("app has no lines; build it with -g"), Not(HasSubstr("--wall"))));
  made.add("std::rt::lang_start|module=/home/me/app", 1);
  EXPECT_THAT(report(), HasSubstr("debug = true"));
  made.profile().duration = kSecond;
  made.profile().cpu_time = 101 * kMillisecond;
  made.builder().module("/usr/lib/php/20220829/xdebug.so");
  const auto lines = lines_of(report());
  EXPECT_THAT(std::vector(lines.end() - 2, lines.end()),
              ElementsAre(HasSubstr("Xdebug is loaded"), HasSubstr("record --wall")));
  EXPECT_EQ(std::ranges::count_if(lines, [](const std::string& line) { return line.starts_with("hint"); }),
            2);
}

TEST_F(Answer, TheTreeStartsAtOwnCodeAndFitsAFewScreens) {
  add_service();
  const std::string tree = report({"--tree"});
  EXPECT_THAT(tree, AllOf(HasSubstr("43.0%   5.0%  serve\n"), HasSubstr("7.0%  [libraries]\n"),
                          Not(HasSubstr("loop"))));
  EXPECT_THAT(report({"--tree", "--all"}), HasSubstr("  loop\n"));
  for (int i = 0; i < 150; ++i) made.add(fmt::format("f{0}@/s/a.c:1;g{0}@/s/a.c:2", i), 1000 + i);
  EXPECT_LE(lines_of(report({"--tree"})).size(), 100U);
  EXPECT_THAT(report({"--tree"}), HasSubstr("g149"));
}

TEST_F(Answer, ExportsKeepOnlyOwnFramesOrBeginWithTheActivity) {
  add_service();
  const Stacks stacks(made.save(), {"--by", "own", "--by", "activity"});
  EXPECT_EQ(stacks.count(R"(^application;serve \(.*shop.c:2\);format$)"), 30);
  EXPECT_EQ(stacks.count(R"(^application;\[libraries\]$)"), 7);
  EXPECT_EQ(stacks.total(), 100);
  EXPECT_EQ(Stacks(made.save(), {"--by", "activity"}).count(R"(^\[JIT compiler\];Compile.*;Parse::run$)"),
            50);
}

TEST_F(Answer, GroupsPoolsAndCountsRequests) {
  for (uint32_t i = 1; i <= 4; ++i) {
    const ThreadId thread = made.thread(i, "fpm", i, "exec-" + std::to_string(i));
    for (const char* serial : {"1", "2", "2"}) {
      made.add(
          "f", 10,
          {.thread = thread, .task = made.builder().string("GET /"), .label = made.builder().string(serial)});
    }
    made.add("g", 1, {.task = made.builder().string(fmt::format("<0.{}.0> (cart:init/1)", i))});
  }
  EXPECT_EQ(line_with(report({"--by", "thread"}), "exec"), "96.8% 120 exec-* (4 threads)");
  EXPECT_EQ(line_with(report({"--by", "thread", "--all"}), "exec"), "24.2% 30 exec-1 (1)");
  EXPECT_EQ(line_with(report({"--by", "task"}), "GET"), "96.8% 120 8 15 ms GET /");
  EXPECT_EQ(line_with(report({"--by", "task"}), "cart"), "3.2% 4 cart:init/1 (4 processes)");
  EXPECT_EQ(rows_by("task")["rows"][0]["count"], 8);
}

TEST_F(Answer, AnnotateFoldsLightLibraryLinesAndGivesJson) {
  const std::string line =
      "f@" + made.scratch.write("a.cpp", "void f() {\n  v.push_back(x);\n}\n") + ":2|start=1;";
  made.add(line + "push_back@/usr/include/c++/12/vector:5|inlined", 994)
      .add(line + "size@/usr/include/c++/12/vector:9|inlined", 3);
  const std::string file = made.add(line + "mine@/s/a.h:1|inlined", 3).save();
  const std::string out = output_of({"annotate", "f", file});
  EXPECT_THAT(out, AllOf(HasSubstr("↳ push_back"), HasSubstr("↳ mine"), Not(HasSubstr("↳ size"))));
  EXPECT_EQ(line_with(out, "(x)"), "0.3% 100.0% 3 2 v.push_back(x);");
  EXPECT_THAT(output_of({"annotate", "f", file, "--all"}), HasSubstr("↳ size"));
  const auto json = json_output_of({"annotate", "f", file});
  EXPECT_EQ(column_of(json, "self"), (Weights{{"push_back", 994}, {"size", 3}, {"mine", 3}}));
  EXPECT_EQ(json["rows"][1]["source"], "  v.push_back(x);");
  EXPECT_EQ(json["functions"][0]["total"], 1000);
}

// The program's last words are the seconds of its planted line and of all its work.
void expect_planted_line_first(const std::string& source, const std::string& compiler,
                               const Arguments& options) {
  const Scratch scratch;
  Arguments record{"record", "-o", scratch.path("profile")};
  record.insert(record.end(), options.begin(), options.end());
  record.insert(record.end(), {"--", scratch.compile(source, "program", {"-pthread"}, compiler), "1"});
  const Result result = run_hotline(record);
  ASSERT_EQ(result.status, 0) << result.err;
  double planted = 0;
  double whole = 0;
  std::istringstream(lines_of(result.out).back()) >> planted >> whole;
  const std::string row = line_with(result.err, source.substr(source.rfind('/') + 1) + ":");
  EXPECT_THAT(row, HasSubstr(fmt::format(":{} ", line_of(source, "// planted")))) << result.err;
  EXPECT_NEAR(std::stod(row), 100 * planted / whole, 5) << result.err;
  EXPECT_LE(std::ranges::count(result.err, '\n'), 24) << result.err;
}

TEST(Planted, ACopyInTheStandardLibraryIsChargedToItsLine) {
  expect_planted_line_first("bench/planted/routes.cpp", "g++", {"-F", "9999"});
}

TEST(Planted, ALockIsChargedToItsLineBesideAnIdlePool) {
  expect_planted_line_first("bench/planted/ledger.c", "gcc", {"--wall"});
}

}  // namespace
}  // namespace hotline::testing
