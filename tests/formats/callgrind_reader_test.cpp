#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "fixtures.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using Figures = std::map<std::string, int64_t>;

Figures reported(const std::string& text, const std::string& field, Arguments more = {}) {
  more.insert(more.begin(), {"report", "-", "--json"});
  const nlohmann::json report = nlohmann::json::parse(run_hotline(more, {.input = text}).out);
  Figures figures;
  for (const nlohmann::json& row : report["rows"]) figures[row["name"]] += row.value(field, int64_t{0});
  return figures;
}

// `shared` costs 30 under `left` and 70 under `right`.
const std::string kDiamond =
    "# callgrind format\ncreator: callgrind-3.19.0\npositions: instr line\nevents: Ir Dr\n"
    "fl=(1) a.c\nfn=(1) main\n0x10 5 1\ncfn=(2) left\ncalls=1 0x20 10\n+2 +1 32\ncfn=(3) right\ncalls=2 0x30 "
    "20\n+2 +1 73\n"
    "fn=(2)\n0x20 10 2 9\ncfi=(2) b.c\ncfn=(4) shared\ncalls=3 0x40 7\n* * 30\n"
    "fn=(3)\n0x30 20 3\njump=1 +4 +1\n* *\ncfi=(2)\ncfn=(4)\ncalls=7 0x40 7\n+4 -1 70\n"
    "fl=(2)\nfn=(4)\n0x40 7 60\nfi=(3) inline.h\n+1 2 40\ntotals: 106 9\n";

TEST(CallgrindReader, HasSelfInclusiveAndCallsButNoPaths) {
  EXPECT_EQ(folded_text(open_bytes(kDiamond).profile, true),
            "left (a.c:10) 2\nmain (a.c:5) 1\nright (a.c:20) 3\nshared (b.c:7) 60\nshared (inline.h:2) 40\n");
  EXPECT_EQ(reported(kDiamond, "total"),
            (Figures{{"left", 32}, {"main", 106}, {"right", 73}, {"shared", 100}}));
  EXPECT_EQ(reported(kDiamond, "calls"), (Figures{{"left", 1}, {"main", 0}, {"right", 2}, {"shared", 10}}));
  EXPECT_EQ(folded_text(open_bytes(kDiamond, {"calls"}).profile),
            "left;shared 30\nmain;left 32\nmain;right 73\nright;shared 70\n");
  EXPECT_EQ(folded_text(open_bytes(kDiamond, {"Dr"}).profile), "left 9\n");
  EXPECT_EQ(reported(kDiamond, "total", {"--only", "left"}), (Figures{{"left", 2}}));
}

TEST(CallgrindReader, ACycleIsNotCountedOnceForEachLap) {
  const std::string text =
      "events: Time\nfn=main\ncfn=even\ncalls=1 1\n1 40\nfn=even\n1 20\ncfn=odd\ncalls=2 1\n1 40\n"
      "fn=odd\n1 20\ncfn=even\ncalls=1 1\n1 20\n";
  EXPECT_EQ(reported(text, "total"), (Figures{{"even", 20}, {"main", 40}, {"odd", 20}}));
  EXPECT_THAT(open_bytes(text).profile.notes, ::testing::Contains(HasSubstr("in a cycle")));
}

TEST(CallgrindReader, DamageKeepsWhatCameBefore) {
  const std::string start = kDiamond.substr(0, kDiamond.find("fn=(3)\n"));
  for (const auto& [rest, cause] :
       std::map<std::string, std::string>{{"", "the file is cut short"},
                                          {"fn=(9)\n", "the name (9) was never given"},
                                          {"0x1 2 x\n", "'x' is no number"},
                                          {"totals: 4\n", "the costs do not add up"}}) {
    const ReadResult read = open_bytes(start + rest);
    EXPECT_EQ(total_of(read.profile), 3);
    EXPECT_THAT(read.damage,
                ::testing::AllOf(HasSubstr("offset " + std::to_string(start.size())), HasSubstr(cause)));
  }
}

// callgrind_annotate has a row for each file that a function has code in.
Figures annotated(const std::string& path, const std::string& option) {
  Figures figures;
  for (const std::string& line :
       split(run({"callgrind_annotate", "--threshold=100", "--show-percs=no", "--auto=no", option, path}).out,
             '\n')) {
    std::string cost;
    std::string name;
    if (!RE2::FullMatch(line, R"( *([0-9,]+) +(?:[-0-9,.]+ +)?(?:php:internal|[^: ]+):(.+?)(?: \[.*\])? *)",
                        &cost, &name))
      continue;
    std::erase(cost, ',');
    figures[name] += std::stol(cost);
  }
  return figures;
}

TEST(CallgrindReader, AgreesWithAnnotateOnValgrindsFiles) {
  if (find_program("valgrind").empty()) GTEST_SKIP() << "Valgrind is not installed";
  const Scratch scratch;
  const std::string path = scratch.path("out");
  run({"valgrind", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes",
       "--callgrind-out-file=" + path, scratch.compile("tests/formats/programs/two_functions.c", "app")});
  const Figures self = annotated(path, "--inclusive=no");
  EXPECT_GT(self.size(), 20);
  EXPECT_THAT(reported(scratch.read("out"), "self"), ::testing::IsSupersetOf(self));
  EXPECT_EQ(reported(scratch.read("out"), "total").at("exit"), annotated(path, "--inclusive=yes").at("exit"));
}

TEST(CallgrindReader, AgreesWithAnnotateOnXdebugsFiles) {
  const std::string xdebug = runtime_path("php8.2-xdebug");
  if (xdebug.empty() || find_program("callgrind_annotate").empty())
    GTEST_SKIP() << "Xdebug or Valgrind is missing";
  const Scratch scratch;
  const std::string script = scratch.write(
      "a.php", "<?php\nfunction sum() {\n  return md5('a');\n}\nfor ($i = 0; $i < 50; ++$i) sum();\n");
  run({"php8.2", "-dzend_extension=" + xdebug + "/usr/lib/php/20220829/xdebug.so", "-dxdebug.mode=profile",
       "-dxdebug.use_compression=0", "-dxdebug.output_dir=" + scratch.path(),
       "-dxdebug.profiler_output_name=out", script});
  const std::string text = scratch.read("out");
  EXPECT_EQ(reported(text, "self"), annotated(scratch.path("out"), "--inclusive=no"));
  EXPECT_EQ(reported(text, "calls").at("sum"), 50);
  EXPECT_EQ(reported(text, "total").at("sum"),
            reported(text, "self").at("sum") + reported(text, "self").at("php::md5"));
  // Xdebug does not know on which line a function's own time went.
  EXPECT_THAT(folded_text(open_bytes(text).profile, true), Not(HasSubstr("a.php:")));
}

}  // namespace
}  // namespace hotline::testing
