#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "fixtures.h"
#include "profile/labels.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

const std::string kTwoSamples =
    "pool 1 thread 7 40/41 [003]  2257.000100:    5000000 cpu-clock: \n"
    "\tffffffff8187cfb8 copy_page+0x8 ([kernel.kallsyms])\n"
    "\t            11ee mix+0x3e (inlined)\n"
    "\t            11ee ns::run(int (*)(char))+0x3e (/opt/my app (deleted))\n"
    "\t            109b main+0x4b (/opt/my app (deleted))\n"
    "\n"
    "dd 40/40 [000]  2257.005100:    5000000 cpu-clock: \n"
    "\t            2000 [unknown] (/lib/libz.so)\n"
    "\t            1234 _ZN2ns4stepEv (/opt/my app (deleted))\n"
    "\n";
const std::string kTwoStacks =
    "main;ns::run(int (*)(char));mix;copy_page 1\nns::step();[unknown: libz.so+0x2000] 1\n";

TEST(PerfScript, ReadsThreadsTimesAndInlinedFrames) {
  const Profile profile = open_bytes(kTwoSamples).profile;
  EXPECT_EQ(folded_text(profile), kTwoStacks);
  EXPECT_EQ(profile.header.period, 5 * kMillisecond);
  EXPECT_EQ(profile.samples.at(1).time, 5 * kMillisecond);
  EXPECT_EQ(thread_label(profile, profile.samples[0].thread), "pool 1 thread 7 (41)");
  EXPECT_EQ(process_label(profile, profile[profile.samples[0].thread].process), "dd (40)");
  const Location& caller = profile[profile[profile[profile.samples[0].stack].caller].location];
  EXPECT_EQ(caller.frames.size(), 2);
  EXPECT_EQ(profile[profile[caller.module].path], "/opt/my app (deleted)");
}

TEST(PerfScript, ReadsTheSameHoweverItWasPasted) {
  const auto replaced = [](const char* from, const char* to) {
    return absl::StrReplaceAll(kTwoSamples, {{from, to}});
  };
  for (const std::string& text :
       {replaced("\n", "\r\n"), replaced("\t", "    "), replaced("\t            ", ""),
        replaced("\n", "\n\n"), replaced("\n\n", "\n"), replaced(" [003]", ""), replaced("    5000000", ""),
        replaced("40/", ""),
        "\ufeff$ perf script\n# ========\n# cmdline : perf record\n" + kTwoSamples + "$ \n",
        "Profile of build 1234\n```\n" + kTwoSamples + "```\n",
        kTwoSamples.substr(0, kTwoSamples.size() - 2)}) {
    const ReadResult read = open_bytes(text);
    EXPECT_EQ(folded_text(read.profile), kTwoStacks) << text;
    EXPECT_EQ(read.damage, "");
    EXPECT_TRUE(read.profile.outcome.uncounted.empty()) << text;
  }
}

TEST(PerfScript, UnevenPeriodsAreWeightsAndEventsStayApart) {
  const std::string text =
      "  app 7 1.0: 10 cpu_atom/cycles/P:  11 small (/app)\n  app 7 1.1: 90 cpu_core/cycles/P:  22 large "
      "(/app)\n"
      "  app 7 1.2: 1 page-faults:  33 touch (/app)\n  app 7 1.3: PERF_RECORD_LOST lost 12\n";
  const Profile profile = open_bytes(text).profile;
  EXPECT_EQ(self_by_name(profile), (std::map<std::string, int64_t>{{"large", 90}, {"small", 10}}));
  EXPECT_EQ(profile.losses.at(0).count, 12);
  EXPECT_EQ(total_of(open_bytes(text, {"cycles=samples"}).profile), 2);
  EXPECT_EQ(folded_text(open_bytes(text, {"page-faults"}).profile),
            "[truncated: callers were not recorded];touch 1\n");
}

TEST(PerfScript, ACutLineIsDamageAndAStrayOneIsCounted) {
  const ReadResult cut = open_bytes(kTwoSamples.substr(0, kTwoSamples.size() - 30));
  EXPECT_EQ(total_of(cut.profile), 1);
  EXPECT_THAT(cut.damage, ::testing::ContainsRegex("offset [0-9]+: line 9: the text stops in the middle"));
  const Profile stray =
      open_bytes(kTwoSamples + "Processed 9 events and lost 1 chunks!\n" + kTwoSamples).profile;
  EXPECT_EQ(total_of(stray), 4);
  EXPECT_THAT(stray.outcome.uncounted.at(0).value, HasSubstr("1 of them, from line 11 on"));
}

TEST(PerfScript, FoldedStacksAreNotTakenForIt) {
  for (const char* text : {"main 5\nadd 7\nface b 9\n", "a;b 1\nbeef stew (large) 2\n", "Thread 1: x;y 3\n"})
    EXPECT_EQ(open_bytes(text).profile.header.capture, "folded") << text;
}

TEST(PerfScript, AgreesWithPerfReportWhicheverFieldsAreShown) {
  const Scratch scratch;
  const auto shell = [&](const std::string& script) {
    return run({"sh", "-c", script},
               {.directory = scratch.path(), .environment = {{"HOME", scratch.path()}}});
  };
  scratch.compile("tests/perf_data/programs/split.c", "my split", {"-fno-omit-frame-pointer"});
  if (find_program("perf").empty() ||
      shell("perf record -qN -F 500 -e cpu-clock:u -g './my split'").status != 0)
    GTEST_SKIP() << "perf cannot record here";
  std::map<std::string, int64_t> expected;
  for (const std::string& row :
       split(shell("perf report -q --no-children -g none -F sample,sym | awk '/heavy|light/ {print $3, $1}'")
                 .out,
             '\n'))
    expected[split(row, ' ').at(0)] = std::stol(split(row, ' ').at(1));
  ASSERT_EQ(expected.size(), 2);
  for (const char* options : {"", "--header -F +pid,+misc", "-F -period --ns", "-G", "-F comm,tid,ip,sym",
                              "-F comm,period,event,ip,sym,dso", "-F comm,time,ip,sym -G",
                              "--show-task-events --show-mmap-events", "-F +srcline"}) {
    const ReadResult read = open_bytes(shell(fmt::format("perf script --no-inline {}", options)).out);
    EXPECT_THAT(self_by_name(read.profile), ::testing::IsSupersetOf(expected)) << options;
    EXPECT_TRUE(read.damage.empty() && read.profile.outcome.uncounted.empty()) << options;
    EXPECT_EQ(read.profile[read.profile[read.profile.samples.back().thread].name], "my split") << options;
    if (options == std::string("-F +srcline")) {
      EXPECT_THAT(folded_text(read.profile, true), HasSubstr("heavy (split.c:"));
    }
  }
}

}  // namespace
}  // namespace hotline::testing
