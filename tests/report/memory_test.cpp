#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <random>

#include "profile/measure.h"
#include "profile/memory.h"
#include "report/aggregate/noise.h"
#include "report/made_profile.h"
#include "support/arguments.h"

// How the measures of `record --alloc` are shown.

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using BytesByName = std::map<std::string, int64_t>;

constexpr int64_t kMegabyte = 1'000'000;

class AllocRecording : public MadeProfile {
 public:
  explicit AllocRecording(int second = 100) {
    profile().header = {.event = "cpu-clock", .period = kMillisecond, .start = second * kSecond};
    profile().duration = kSecond;
    measure_named(profile(), "alloc", "bytes");
  }

  AllocRecording& take(const std::string& measure, const std::string& stack, int count, int64_t bytes,
                       const std::string& klass = "", ThreadId by = {}) {
    add(stack, bytes, {.time = kMillisecond, .thread = by, .label = builder().string(klass)});
    std::vector<Sample>& samples = measure_named(profile(), measure, "bytes").samples;
    samples.insert(samples.end(), count, profile().samples.back());
    profile().samples.pop_back();
    return *this;
  }

  std::string report(Arguments more = {}) {
    save("profile.hotline");
    more.insert(more.begin(), "report");
    return output_of(more, {.directory = scratch.path()});
  }
};

void add_java_shop(AllocRecording& made) {
  const std::string main = "shop.Main.main@Main.java:3|java|module=shop;";
  const std::string render = main + "shop.Orders.render@Orders.java:";
  const std::string slow_path =
      ";_new_array_Java|java|stub;OptoRuntime::new_array_C|module=/j/libjvm.so;"
      "MemAllocator::allocate|module=/j/libjvm.so";
  const std::string format =
      "50|java|module=shop;java.lang.String.format@String.java:9|java|module=java.lang";
  made.take("alloc", render + format + slow_path, 45, kMegabyte, "byte[]")
      .take("alloc", render + format + slow_path, 30, kMegabyte, "java.lang.String")
      .take("alloc", render + "51|java|module=shop" + slow_path, 25, kMegabyte, "shop.Row");
  made.add(render + format, 60).add("[garbage collection]|activity", 40);
}

void add_leaking_program(AllocRecording& made) {
  const std::string in_malloc = ";malloc|module=/lib/libc.so.6";
  made.take("alloc", "main@a.c:1;churn@a.c:10" + in_malloc, 90, kMegabyte)
      .take("alloc", "main@a.c:2;leak@a.c:20" + in_malloc, 10, kMegabyte)
      .take("live", "main@a.c:2;leak@a.c:20" + in_malloc, 10, kMegabyte);
}

TEST(BytesText, HasThreeFigures) {
  std::vector<std::string> texts;
  for (const double bytes : {0.0, 999.0, 1000.0, 9996.0, 999'499.0, 999'500.0, -1.25e9, 9e18})
    texts.push_back(bytes_text(bytes));
  EXPECT_THAT(texts, ::testing::ElementsAre("0 B", "999 B", "1.00 KB", "10.0 KB", "999 KB", "1.00 MB",
                                            "-1.25 GB", "9.00 EB"));
}

TEST(MemoryAnswer, LeadsWithTheLinesThatAllocateAndTheirClasses) {
  AllocRecording made;
  add_java_shop(made);
  const std::string out = made.report();
  EXPECT_EQ(lines_of(out)[0], "100 MB allocated in 1.00 s");
  EXPECT_EQ(line_with(lines_of(out)[2], ""),
            "75.0% 75.0 MB Orders.java:50 shop.Orders.render → java.lang.String.format byte[] 60%");
  EXPECT_EQ(line_with(lines_of(out)[3], ""), "25.0% 25.0 MB Orders.java:51 shop.Orders.render shop.Row");
  EXPECT_EQ(line_with(out, "CPU time"), "CPU time: 100 ms; application 60%, garbage collection 40%");
  EXPECT_THAT(out,
              AllOf(HasSubstr("\n60.0% Orders.java:50\n"),
                    HasSubstr("hotline annotate shop.Orders.render --event alloc"), HasSubstr("--by class"),
                    HasSubstr("--event alloc or cpu-clock"), ::testing::Not(HasSubstr("record --alloc"))));
  EXPECT_THAT(made.report({"--event", "cpu-clock"}), StartsWith("application 60%"));
  EXPECT_EQ(json_output_of({"report", made.save()})["unit"], "samples");
}

TEST(MemoryAnswer, FitsOneScreenWithWhatIsLive) {
  AllocRecording made;
  for (int line = 1; line < 60; ++line) {
    const std::string stack = fmt::format("main@a.c:1;work@a.c:{}", line);
    made.take("alloc", stack, 1, line * kMegabyte).take("live", stack, 1, (60 - line) * 1000).add(stack, 5);
  }
  const std::string out = made.report();
  EXPECT_LE(std::ranges::count(out, '\n'), 36) << out;
  EXPECT_THAT(out, ::testing::ContainsRegex("a.c:59.*1.77 MB live at the end.*59.0 KB +a.c:1 .*CPU time"));
  EXPECT_THAT(made.report({"--focus", "work", "--ignore", "work"}), StartsWith("0 B allocated"));
}

TEST(MemoryAnswer, NeedsNoSampleOfTime) {
  AllocRecording made;
  add_leaking_program(made);
  EXPECT_THAT(made.report(), AllOf(HasSubstr("10.0 MB live"), HasSubstr("CPU time: no samples")));
  EXPECT_THAT(made.report({"--by", "own"}), HasSubstr("--event alloc shows its allocations"));
  EXPECT_THAT(run_hotline({"annotate", "leak", made.save()}).err, HasSubstr("try --event alloc"));
  EXPECT_EQ(run_hotline({"view", made.save(), "-o", made.scratch.path() + "/page.html"}).status, 0);
}

TEST(MemoryAnswer, SaysWhyThereIsNone) {
  AllocRecording empty;
  empty.add("main@a.c:1", 5);
  EXPECT_THAT(empty.report(), AllOf(HasSubstr("no allocation was sampled"), HasSubstr("a.c:1")));
  EXPECT_THAT(empty.report({"--event", "alloc"}), HasSubstr("no allocation was sampled"));
  empty.take("alloc", "main@a.c:1", 3, kMegabyte);
  EXPECT_THAT(empty.report({"--event", "live"}), HasSubstr("nothing is live"));
  EXPECT_EQ(json_output_of({"report", empty.save(), "--event", "live"})["total"], 0);
  EXPECT_THAT(run_hotline({"report", empty.save(), "--by", "class"}).err, HasSubstr("names no classes"));

  AllocRecording java;
  add_java_shop(java);
  EXPECT_THAT(run_hotline({"report", java.save(), "--event", "live"}).err, HasSubstr("cannot be followed"));
  MadeProfile plain;
  plain.add("main", 1);
  EXPECT_THAT(run_hotline({"report", plain.save(), "--event", "alloc"}).err, HasSubstr("record --alloc"));
}

TEST(MemoryAnswer, IsSuggestedWhereABusyCollectorsHeapCanBeFollowed) {
  for (const auto& [runtime, is_suggested] : {std::pair("java", true), {"php", false}}) {
    MadeProfile made;
    made.profile().header.period = kMillisecond;
    const std::string work = fmt::format("work@a.x:1|{}", runtime);
    made.add(work, 60).add(work + ";[garbage collection]|activity", 40);
    EXPECT_EQ(output_of({"report", made.save()}).find("record --alloc") != std::string::npos, is_suggested);
  }
}

TEST(MemoryReports, AreExactInJsonAndReadableInText) {
  AllocRecording made;
  add_java_shop(made);
  const std::string file = made.save();
  const auto classes = json_output_of({"report", file, "--by", "class"});
  EXPECT_EQ(classes["unit"], "bytes");
  EXPECT_EQ(column_of(classes, "self"), (BytesByName{{"byte[]", 45 * kMegabyte},
                                                     {"java.lang.String", 30 * kMegabyte},
                                                     {"shop.Row", 25 * kMegabyte}}));
  const auto line = json_output_of({"report", file, "--event", "alloc", "--by", "own"})["rows"][0];
  EXPECT_EQ(line["class"], "byte[]");
  EXPECT_EQ(line["class_self"], 45 * kMegabyte);
  EXPECT_EQ(line_with(made.report({"--event", "alloc", "--tree"}), "render"),
            "100.0% 100 MB 25.0% shop.Orders.render");
  const std::string listing = output_of({"annotate", "render", file, "--event", "alloc"});
  EXPECT_THAT(listing, HasSubstr("self 25.0% (25.0 MB), total 100.0% (100 MB)"));
  EXPECT_EQ(line_with(listing, "byte[]"), "75.0% 75.0 MB byte[] 60% 50");
  EXPECT_THAT(output_of({"export", file, "--format", "folded", "--by", "class"}),
              HasSubstr("shop.Orders.render;shop.Row 25000000\n"));
  EXPECT_THAT(output_of({"export", file, "--format", "svg", "--event", "alloc"}),
              HasSubstr("java.lang.String.format (75.0 MB, 75.00%)"));
}

TEST(MemoryReports, EndStacksAtWhoeverAskedForTheMemory) {
  AllocRecording made;
  const std::string php = "|module=/usr/bin/php8.2";
  made.take("alloc",
            "main;std::vector<int>::push_back(int);std::allocator_traits<std::allocator<int> >::allocate(A&, "
            "unsigned long)|inlined;std::__new_allocator<int>::allocate(unsigned long)|inlined;"
            "operator new(unsigned long);malloc;sample|module=/tmp/libhotline-malloc.so",
            1, 1)
      .take("alloc", "main;alloc::raw_vec::finish_grow;alloc::alloc::realloc|inlined;__rdl_realloc", 1, 2)
      .take("alloc", "a|php;str_repeat|php|builtin;[unknown: php8.2+0x10]" + php + ";_emalloc" + php, 1, 3)
      .take("alloc", "main;malloc_trim_later", 1, 4)
      .take("alloc", "malloc", 1, 5);
  const Arguments report{"report", made.save(), "--event", "alloc"};
  EXPECT_EQ(column_of(json_output_of(report), "self"), (BytesByName{{"std::vector<int>::push_back(int)", 1},
                                                                    {"alloc::raw_vec::finish_grow", 2},
                                                                    {"str_repeat", 3},
                                                                    {"malloc_trim_later", 4},
                                                                    {"malloc", 5}}));
  EXPECT_THAT(made.report({"--event", "alloc", "--by", "function", "--vm-frames"}), HasSubstr("_emalloc"));
}

TEST(MemoryReports, CountOnlyTheLatestFileOfAProcessAsLive) {
  AllocRecording first(100);
  AllocRecording second(101);
  AllocRecording idle(102);
  const ThreadId early = first.thread(7, "server", 7, "server");
  first.take("alloc", "freed", 1, 500, "", early).take("live", "freed", 1, 500, "", early);
  first.take("live", "ended", 1, 30, "", first.thread(8, "tool", 8, "tool"));
  const ThreadId late = second.thread(7, "server", 7, "server");
  second.take("alloc", "kept", 1, 40, "", late).take("live", "kept", 1, 40, "", late);
  for (Arguments files : {Arguments{first.save(), second.save(), idle.save()},
                          Arguments{idle.save(), second.save(), first.save()}}) {
    files.insert(files.begin(), "report");
    EXPECT_THAT(output_of(files), AllOf(StartsWith("540 B allocated"), HasSubstr("70 B live")));
    files.insert(files.end(), {"--event", "live"});
    const auto live = json_output_of(files);
    EXPECT_EQ(column_of(live, "self"), (BytesByName{{"ended", 30}, {"kept", 40}}));
    EXPECT_THAT(live["notes"][0], HasSubstr("latest file"));
  }
}

TEST(MemoryReports, KeepABlockLiveThroughRotationsUntilItIsFreed) {
  const Scratch scratch;
  const std::string program = scratch.compile("tests/report/programs/outliving.c", "outliving");
  const Result recorded = run_hotline(
      {"record", "--alloc", "--rotate", "1s", "-o", "part.hotline", "--", program, "part.*.hotline"},
      {.directory = scratch.path()});
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  const Arguments report = Arguments{"report", "--event", "live"} + scratch.recordings();
  BytesByName live = column_of(json_output_of(report), "self");
  EXPECT_NEAR(live["keep"], 50 << 20, 5 << 20) << recorded.err;
  EXPECT_EQ(live["borrow"], 0);
}

TEST(MemoryAnswer, EndsARecording) {
  const Scratch scratch;
  const std::string program = scratch.compile("tests/report/programs/outliving.c", "outliving");
  const Result recorded = run_hotline({"record", "--alloc", "--", program}, {.directory = scratch.path()});
  EXPECT_THAT(recorded.err,
              ::testing::ContainsRegex("live at the end\n[^\n]*\n[^\n]*outliving.c:[0-9]+  keep"));
}

TEST(MemoryDiff, JudgesNoiseByTheSamplesAndNotByTheBytes) {
  AllocRecording before;
  AllocRecording after;
  before.take("alloc", "main@a.c:1;same@a.c:5", 100, kMegabyte).take("alloc", "grew@a.c:9", 100, kMegabyte);
  after.take("alloc", "main@a.c:1;same@a.c:5", 120, kMegabyte).take("alloc", "grew@a.c:9", 200, kMegabyte);
  after.take("alloc", "buffer@a.c:12", 1, 50 * kMegabyte);
  const Arguments diff{"diff", before.save(), after.save(), "--event", "alloc"};
  const std::string out = output_of(diff);
  EXPECT_EQ(lines_of(out)[0], "200 MB → 370 MB allocated: +170 MB (+85.00%)");
  EXPECT_EQ(line_with(out, "a.c:5"), "100 MB 120 MB +20.0 MB +20.0% same (noise) a.c:5");
  std::map<std::string, bool> noise;
  const auto json = json_output_of(diff);
  for (const auto& row : json["rows"]) noise[row["name"]] = row["noise"];
  EXPECT_EQ(noise, (decltype(noise){{"same", true}, {"main", true}, {"grew", false}, {"buffer", false}}));
  EXPECT_THAT(output_of({"diff", before.save(), after.save(), "--event", "alloc", "--per", "1000,1000"}),
              StartsWith("200 KB → 370 KB allocated for each unit of work"));
  EXPECT_THAT(
      output_of({"export", "--format", "svg", "--event", "alloc", "--base", before.save(), after.save()}),
      AllOf(HasSubstr("same (100 MB → 120 MB, +20.0 MB, within sampling noise)"),
            HasSubstr("grew (100 MB → 200 MB, +100 MB)")));
}

TEST(MemoryDiff, GatesANewLeakAndRefusesARunThatSawNothing) {
  AllocRecording clean;
  AllocRecording leaking;
  AllocRecording blind;
  clean.take("alloc", "main@a.c:1;churn@a.c:10", 90, kMegabyte);
  add_leaking_program(leaking);
  for (AllocRecording* each : {&clean, &leaking, &blind}) each->profile().outcome.end = Outcome::End::exited;
  const auto gate = [](AllocRecording& before, AllocRecording& after) {
    return run_hotline({"diff", before.save(), after.save(), "--event", "live", "--fail-above", "5"});
  };
  EXPECT_EQ(gate(clean, leaking).status, 3);
  EXPECT_THAT(gate(clean, leaking).out, StartsWith("0 B → 10.0 MB live: +10.0 MB\n"));
  EXPECT_EQ(gate(leaking, clean).status, 0);
  EXPECT_EQ(gate(clean, clean).status, 0);
  EXPECT_EQ(gate(leaking, blind).status, 1);
  EXPECT_THAT(gate(leaking, blind).err, HasSubstr("no allocation was sampled in the new run"));
  EXPECT_EQ(
      run_hotline({"diff", leaking.save(), leaking.save(), "--event", "live", "--focus", "laek"}).status, 1);
}

// Two runs of the same blocks, each sampled with a chance that grows with its size.
TEST(MemoryDiff, SeldomTakesChanceForAChangeAndFindsAFifthMore) {
  constexpr double kMean = 512 * 1024;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same runs each time.
  const auto run_of = [&](double more) {
    Profile profile{.header = {.unit = "bytes"}};
    for (const double size : {64.0, 4e3, 3e5, 2e6}) {
      const double chance = -std::expm1(-size / kMean);
      const int count = std::binomial_distribution(static_cast<int>(more * 1e9 / size), chance)(random);
      profile.samples.insert(profile.samples.end(), count, {.weight = std::llround(size / chance)});
    }
    profile.header.event_period = sampling_step(profile.samples);
    double total = 0;
    for (const Sample& sample : profile.samples) total += static_cast<double>(sample.weight);
    return std::pair(total, total_variance(profile));
  };
  const auto changes_found = [&](double more) {
    int found = 0;
    for (int round = 0; round < 100; ++round) {
      const auto [before, old_variance] = run_of(1);
      const auto [after, new_variance] = run_of(more);
      found += is_noise(before, after, old_variance + new_variance) ? 0 : 1;
    }
    return found;
  };
  EXPECT_LE(changes_found(1), 2);
  EXPECT_EQ(changes_found(1.2), 100);
}

}  // namespace
}  // namespace hotline::testing
