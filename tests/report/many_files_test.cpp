#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/output_file.h"
#include "formats/open.h"
#include "profile/measure.h"
#include "report/made_profile.h"

namespace hotline::testing {
namespace {

// Three seconds of a server, recorded with --wall. Some waits are long enough to cross a range's end.
std::string save_interval(MadeProfile& made, uint32_t number) {
  const std::vector<std::string> frames{
      "serve@/app/serve.php:3|php",         "serve@/app/serve.php:4|php", "render@/app/page.php:9|php",
      "query@/app/vendor/db/db.php:20|php", "strlen|php|builtin",         "execute_ex|vm",
      "read|module=/usr/lib/libc.so.6"};
  const std::vector<std::string> names{"worker-1", "worker-2", "GC Thread#0", "GC Thread#1", "main"};
  std::mt19937 random(number);
  Profile& profile = made.profile();
  profile.header = {.period = 10 * kMillisecond, .start = (100 + 3 * number) * kSecond, .wall = true};
  profile.duration = 3 * kSecond;
  std::vector<ThreadId> threads;
  threads.reserve(names.size());
  for (uint32_t i = 0; i < names.size(); ++i)
    threads.push_back(made.thread(7 + i % 2, "server", 20 + i, names[i]));
  for (int count = 0; count < 150; ++count) {
    std::string stack = frames[random() % frames.size()];
    for (auto depth = random() % 3; depth > 0; --depth) stack += ";" + frames[random() % frames.size()];
    Sample sample{.time = random() % profile.duration, .thread = threads[random() % threads.size()]};
    if (random() % 2 == 0) {
      sample.task = made.builder().string(fmt::format("GET /{}", random() % 3));
      sample.label = made.builder().string(std::to_string(random() % 20));
    }
    if (random() % 3 == 0) {
      sample.state = ThreadState::waiting;
      sample.wait = random() % 2 == 0 ? WaitKind::socket : WaitKind::lock;
    }
    made.add(stack, sample.state == ThreadState::waiting ? 1 + random() % 90 : random() % 3, sample);
    if (count % 5 != 0) continue;
    sample = {.time = sample.time,
              .weight = 4096,
              .stack = profile.samples.back().stack,
              .thread = sample.thread,
              .task = sample.task,
              .label = made.builder().string(random() % 2 == 0 ? "array" : "string")};
    measure_named(profile, "alloc", "bytes").samples.push_back(sample);
  }
  profile.losses.push_back({kSecond, number + 1, made.builder().string("buffer full")});
  return made.save();
}

// The same commands on several files, whose samples are summed, and on one file with each of their samples.
class ManyFiles : public ::testing::TestWithParam<std::vector<uint32_t>> {
 protected:
  ManyFiles() {
    for (const uint32_t number : GetParam()) parts_.push_back(save_interval(made_.at(number), number));
    Profile whole = open_profiles(parts_).profile;
    OutputFile file(whole_);
    RecordingWriter([&](std::string_view bytes) { file.write(bytes); }).finish(whole);
    file.publish(OutputFile::Earlier::replace);
  }

  void expect_the_same(Arguments command, const Arguments& filter) const {
    command.insert(command.end(), filter.begin(), filter.end());
    SCOPED_TRACE(fmt::to_string(fmt::join(command, " ")));
    const auto output_on = [&](const std::vector<std::string>& files) {
      Arguments all = command;
      all.insert(all.end(), files.begin(), files.end());
      const std::string text = output_of(all);
      return text.substr(0, text.find("hint: next"));  // It names the files.
    };
    EXPECT_EQ(output_on(parts_), output_on({whole_}));
  }

  std::array<MadeProfile, 3> made_;
  std::vector<std::string> parts_;
  const std::string whole_ = made_[0].scratch.path("whole.hotline");
};

TEST_P(ManyFiles, EveryFormReadsAsTheirSingleSamplesDo) {
  std::vector<Arguments> commands{{"report"},
                                  {"report", "--tree"},
                                  {"report", "--callers", "render", "--json"},
                                  {"annotate", "serve", "--json"},
                                  {"export", "--format", "folded", "--by", "task"},
                                  {"export", "--format", "folded", "--by", "thread"}};
  for (const char* key : {"own", "activity", "wait", "process", "thread", "task"})
    commands.push_back({"report", "--json", "--by", key});
  for (const char* format : {"svg", "pprof", "callgrind", "firefox"})
    commands.push_back({"export", "--format", format});
  const bool is_in_order = GetParam()[0] == 0;
  for (const Arguments& command : commands)
    expect_the_same(command, is_in_order ? Arguments{} : Arguments{"--from", "2.5", "--to", "6.25"});
}

TEST_P(ManyFiles, EveryFilterChoosesAsAmongTheirSingleSamples) {
  for (const Arguments& filter : std::vector<Arguments>{{"--from", "4.1"},
                                                        {"--to", "0.3"},
                                                        {"--from", "50"},
                                                        {"--thread", "worker-2"},
                                                        {"--process", "8"},
                                                        {"--task", "GET /2"},
                                                        {"--state", "waiting", "--focus", "query"},
                                                        {"--event", "alloc", "--to", "5"}}) {
    expect_the_same({"report", "--json", "--by", "own"}, filter);
  }
}

INSTANTIATE_TEST_SUITE_P(InAnyOrder, ManyFiles,
                         ::testing::Values(std::vector<uint32_t>{0, 1, 2}, std::vector<uint32_t>{2, 0, 1}));

TEST(ManyFilesWithoutTimes, RefuseARange) {
  const Scratch scratch;
  const std::string file = scratch.write("a.folded", "main;mix 7\n");
  const Result result = run_hotline({"report", "--from", "1", file, file});
  EXPECT_EQ(result.status, 1);
  EXPECT_NE(result.err.find("does not say when"), std::string::npos) << result.err;
}

}  // namespace
}  // namespace hotline::testing
