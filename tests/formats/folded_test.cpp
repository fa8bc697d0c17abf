#include <fmt/core.h>
#include <rapidcheck.h>

#include "fixtures.h"
#include "formats/pprof/write.h"
#include "profile/builder.h"

namespace hotline::testing {
namespace {

std::string reread(const std::string& text) { return folded_text(open_bytes(text).profile); }

TEST(Folded, ExportsLinesAndPrefixesWhenAsked) {
  const Scratch scratch;
  const std::string path = scratch.write("a.hotline", recording_of(known_profile()));
  EXPECT_EQ(
      run_hotline({"export", path, "--format", "folded"}).out,
      "[truncated: stack copy full];ns::f(int, char) 5\nmain;run 25\nmain;run;mix 60\nmain;run;run 10\n");
  EXPECT_EQ(run_hotline({"export", "--format", "folded", "--by", "line", "--only", "mix", path}).out,
            "main (app.c:5);run (app.c:12);mix (hash.h:3) 60\n");
  EXPECT_EQ(run_hotline({"export", path, "--format", "folded", "--by", "task", "--by", "thread", "--by",
                         "process", "--thread", "worker"})
                .out,
            "app (40);worker (41);GET /;main;run;run 10\n");
}

TEST(Folded, OneStackOfSeveralThreadsStaysUnderEach) {
  Profile profile = known_profile();
  const StackId stack = profile.samples[1].stack;
  profile.samples.clear();
  for (const uint32_t thread : {2, 1, 2})
    profile.samples.push_back({.stack = stack, .thread = ThreadId{thread}});
  EXPECT_EQ(
      run_hotline({"export", "-", "--format", "folded", "--by", "thread"}, {.input = recording_of(profile)})
          .out,
      "main (40);main;run 1\nworker (41);main;run 2\n");
}

TEST(Folded, ANameGivesItsLineWhenLinesAreAskedFor) {
  const Scratch scratch;
  scratch.write("app.py", "def work():\n    the_hot_line()\n");
  const std::string stacks = "<module> (app.py:9);work (app.py:2) 7\n";
  const auto output = [&](const Arguments& command) {
    return run_hotline(command, {.directory = scratch.path(), .input = stacks}).out;
  };
  EXPECT_THAT(output({"report", "-", "--json"}), HasSubstr(R"-({"name":"work (app.py:2)","self":7,)-"));
  EXPECT_THAT(output({"report", "-", "--json", "--by", "line"}),
              HasSubstr(R"({"name":"work","file":"app.py","line":2,"self":7,)"));
  EXPECT_THAT(output({"annotate", "work", "-"}), ::testing::ContainsRegex("100.0% +7 +2 +the_hot_line"));
  EXPECT_EQ(output({"export", "-", "--format", "folded"}), stacks);
  EXPECT_EQ(output({"export", "-", "--format", "folded", "--by", "line"}), stacks);
}

TEST(Folded, OnlyAFileAndALineInBracketsAreSplitOff) {
  const auto name_in = [](const std::string& frame) {
    return self_by_name(open_bytes(frame + " 1\n", {.lines_from_names = true}).profile).begin()->first;
  };
  EXPECT_EQ(name_in("void (anonymous namespace)::f(int) (C:/Files (x86)/a.c:12)"),
            "void (anonymous namespace)::f(int)");
  for (const char* whole : {"worker (41)", "f(a:1)", "(a.c:1)", "f (a.c:0)", "f (a.c:1x)", "f (a.c:)",
                            "f a.c:1)", "f (a.c:4294967296)", "f (a.c:1) const"}) {
    EXPECT_EQ(name_in(whole), whole);
  }
}

TEST(Folded, ReadsTheSameHoweverItWasSaved) {
  const std::string clean = "café au lait;b c 2\ncafé au lait;d 3\n";
  EXPECT_EQ(reread(clean), clean);
  EXPECT_EQ(reread("\ufeffcafé au lait;b c 2\r\n\r\n\ufeffcafé au lait;d 3"), clean);
  EXPECT_EQ(reread("  café au lait;b c\t2 \rcafé au lait;d;   3.0\r"), clean);
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    Packer wide(order);
    for (const char16_t unit : std::u16string_view(u"\ufeffcafé au lait;b c 2\r\ncafé au lait;d 3\r\n"))
      wide.u16(unit);
    EXPECT_EQ(reread(wide.bytes()), clean);
  }
}

TEST(Folded, AFrameThatOnlyStartsLikeTheLineBeforesIsItsOwn) {
  EXPECT_EQ(reread("a;b 1\na;bc 2\na;b;c 3\na 4\nab 5\na;b 6\n"), "a 4\na;b 7\na;b;c 3\na;bc 2\nab 5\n");
}

TEST(Folded, CountsTheLinesThatAreNoStacks) {
  const Profile profile =
      open_bytes("a;b 1\n# total 100\na;c 1,000\na;d 99999999999999999999\na;e 2.5\n").profile;
  EXPECT_EQ(folded_text(profile), "a;b 1\na;e 3\n");
  EXPECT_THAT(profile.notes, ElementsAre("lines that are no stacks were skipped: 2 of them, from line 3 on",
                                         "comments were skipped: 1 of them", HasSubstr("rounded")));
}

TEST(Folded, ATitleAndASumAreNoStacks) {
  const std::string stacks = "main;a 3\nmain;b 4\n";
  for (const char* title :
       {"Profile of build 1234\n", "CPU Profile 2024\n\n", "My app\nexported on day 7\n"}) {
    const Profile profile = open_bytes(title + stacks + "Total 7\n").profile;
    EXPECT_EQ(folded_text(profile), stacks) << title;
    EXPECT_THAT(profile.notes, ::testing::Contains(HasSubstr("line 1 is taken for a title")));
    EXPECT_TRUE(profile.outcome.uncounted.empty());
  }
  for (const char* root :
       {"VM Periodic Task Thread 9\n", "[unknown: no name] 9\n", "gc of heap 5\ngc of heap;mark 4\n"})
    EXPECT_EQ(total_of(open_bytes(root + stacks).profile), 16) << root;
}

TEST(Folded, ADifferentialFileGivesItsSecondCounts) {
  EXPECT_EQ(reread("main 1 2\nmain;a 3 5\nmain;b 4 0\n"), "main 2\nmain;a 5\n");
  EXPECT_EQ(reread("main;step 1 5\nmain;step 2 6\nmain;wait 7\n"),
            "main;step 1 5\nmain;step 2 6\nmain;wait 7\n");
}

TEST(Folded, LimitsAreDamageThatKeepsWhatCameBefore) {
  const ReadResult deep = open_bytes("a;b 1\n" + std::string(100'001, ';') + "c 1\n");
  EXPECT_THAT(deep.damage, HasSubstr("line 2: a stack is deeper than the limit"));
  EXPECT_EQ(total_of(deep.profile), 1);
  EXPECT_THAT(open_bytes(fmt::format("a {0}\nb {0}\n", INT64_MAX)).damage, HasSubstr("63 bits"));
}

TEST(Folded, AnyNamesStayOneStackALineAndSurviveEachFormat) {
  const auto name =
      rc::gen::container<std::string>(rc::gen::elementOf(std::string_view("a1 ;#/\n\r\t\xff\0", 11)));
  EXPECT_TRUE(rc::check([&] {
    ProfileBuilder builder;
    StackId stack{};
    for (const std::string& text :
         *rc::gen::resize(4, rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(name)))) {
      stack = builder.stack(stack, builder.location({named_frame(text, FrameKind::native)}));
      builder.profile().samples.push_back({.weight = *rc::gen::inRange(1, 1000), .stack = stack});
    }
    const std::string text = folded_text(builder.profile());
    RC_ASSERT(split(text, '\n').size() == builder.profile().samples.size());
    RC_ASSERT(reread(text) == text);
    RC_ASSERT(reread(write_pprof(builder.profile())) == text);
  }));
}

TEST(Folded, MeetsTheSharedExpectations) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto& row : shared_table("folded/expected.tsv")) {
    SCOPED_TRACE(row[0]);
    const Profile profile = open_profiles({shared_data("folded/" + row[0])}).profile;
    EXPECT_EQ(profile.samples.size(), std::stoul(row[1]));
    int skipped = 0;
    for (const std::string& note : profile.notes) {
      if (note.find("skipped") != note.npos) skipped += std::stoi(note.substr(note.find(':') + 1));
    }
    EXPECT_EQ(skipped, std::stoi(row[2]));
    EXPECT_EQ(total_of(profile), std::stol(row[3]));
    EXPECT_EQ(self_by_name(profile)[split(row[4], ' ')[0]], std::stol(row[5]));
  }
}

}  // namespace
}  // namespace hotline::testing
