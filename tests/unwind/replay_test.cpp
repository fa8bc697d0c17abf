// Snapshots of a real program, saved and then walked by the production walker.

#include "replay/replay.h"

#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "capture/capture.h"
#include "pipeline/namer.h"
#include "pipeline/pipeline.h"
#include "process/launcher.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

class Replay : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string program = scratch.compile("tests/record/programs/awkward_stacks.c", "program");
    Launcher launcher(make_launch({program, "signal", "0.1"}), true);
    Capture capture({BackEnd::perf, EventSpec::parse("cpu-clock", 500, std::nullopt)},
                    {.held_child = launcher.pid()});
    launcher.start();
    eventually([&] { return capture.drain(log), list_living_threads(launcher.pid()).empty(); });
  }

  static Profile walk(const std::string& bytes) {
    const Runtimes none;
    Pipeline pipeline(none, {});
    try {
      replay(as_bytes(bytes), pipeline);
    } catch (const Error&) {
      // What precedes the damage still counts.
    }
    Namer namer;
    namer.apply(pipeline.take_batch());
    return namer.take_profile();
  }

  static int count_stacks_from_start_to_leaf(const Profile& profile) {
    return std::ranges::count_if(profile.samples, [&](const Sample& sample) {
      std::string names;
      for (StackId id = sample.stack; id != StackId::none; id = profile[id].caller) {
        names += profile[profile[profile[profile[id].location].frames.back().function].name] + "<";
      }
      return names.find("leaf<handler<") != std::string::npos && names.ends_with("<_start<");
    });
  }

  Scratch scratch;
  EventLog log;
};

TEST_F(Replay, GivesTheSameStacksEachTimeAfterTheProcessHasGone) {
  const Profile profile = walk(log.bytes());
  EXPECT_GT(count_stacks_from_start_to_leaf(profile), 35);
  EXPECT_TRUE(walk(log.bytes()) == profile);
}

TEST_F(Replay, ABinaryOfAnotherBuildLendsNoNames) {
  scratch.compile("tests/record/programs/awkward_stacks.c", "program", {"-O1"});
  const Profile profile = walk(log.bytes());
  EXPECT_EQ(std::ranges::count(profile.strings, "leaf"), 0);
  EXPECT_THAT(
      profile.notes,
      ::testing::Contains(::testing::EndsWith("program has no names: another file has taken its place")));
}

TEST_F(Replay, DamageCostsStacksAndNothingElse) {
  std::mt19937_64 random(1);
  const int sound = count_stacks_from_start_to_leaf(walk(log.bytes()));
  int harmed = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::string damaged = log.bytes();
    for (size_t i = 0; i < damaged.size() / 1000; ++i)
      damaged[random() % damaged.size()] ^= 1 << random() % 8;
    harmed += count_stacks_from_start_to_leaf(walk(damaged)) < sound;
  }
  EXPECT_GT(harmed, 0);
}

}  // namespace
}  // namespace hotline::testing
