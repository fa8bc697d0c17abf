// Rotation and overload.

#include <filesystem>

#include "record/ways.h"

namespace hotline::testing {
namespace {

class Rotation : public Recording {
 protected:
  std::vector<std::string> rotated_files() const {
    std::vector<std::string> paths = scratch.recordings();
    std::erase_if(paths, [](const std::string& path) { return !path.ends_with("Z.hotline"); });
    return paths;
  }
};

TEST_F(Rotation, EachFileStandsAloneAndTheyMerge) {
  ASSERT_EQ(try_record({"--wall", "--rotate", "1s", "--", program("sleeper"), "2.5", "10000", "3"}).status,
            0);
  const auto files = rotated_files();
  ASSERT_GE(files.size(), 2);
  int64_t sum = 0;
  for (const std::string& path : files) {
    const Stacks stacks(path);
    if (stacks.total() > 1000) {
      EXPECT_NEAR(stacks.share("start_thread;idle;epoll_wait"), 75, 5) << stacks;
    }
    sum += stacks.total();
  }
  EXPECT_NEAR(sum, 4 * 2500, 800);
  EXPECT_EQ(Stacks(*files.begin(), Arguments(std::next(files.begin()), files.end())).total(), sum);
}

TEST_F(Rotation, KeepsTheNewestAndOnlyRemovesItsOwn) {
  const std::string older = scratch.write("profile.20000101T000000Z.hotline", "another run's");
  const Result result = try_record({"--rotate", "1", "--keep", "2", "--", "sleep", "3.5"});
  ASSERT_EQ(result.status, 0);
  const auto files = rotated_files();
  ASSERT_EQ(files.size(), 3);
  EXPECT_EQ(*files.begin(), older);
  EXPECT_THAT(result.err, ::testing::HasSubstr(std::filesystem::path(*files.rbegin()).filename()));
}

TEST_F(Rotation, EmptyFilesPushOutNoGoodOne) {
  const Result result = try_record(
      {"--rotate", "1", "--keep", "1", "--", "sh", "-c", program("split") + " 0.05; exec sleep 3"});
  ASSERT_EQ(result.status, 0) << result.err;
  const auto files = rotated_files();
  ASSERT_EQ(files.size(), 1);
  EXPECT_THAT(result.err, ::testing::HasSubstr(std::filesystem::path(files[0]).filename()));
  EXPECT_GT(Stacks(files[0]).total(), 0);
}

using Overload = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Overload, ::testing::Values(kBpf, kPerf), way_name);

TEST_P(Overload, EverySampleIsRecordedOrReportedLost) {
  ASSERT_EQ(try_record({"-F", "20000", "--", program("split"), "0.04", "64"}).status, 0);
  const Profile profile = read_profile();
  EXPECT_GT(profile.cpu_time / profile.header.period, 64 * 0.04 * 20000 * 0.9);
  // Periods that the kernel skips on a busy host count too, as [not sampled].
  EXPECT_NEAR(coverage(), 1, 0.02);
}

// An idle CPU gives no samples either.
TEST_P(Overload, SleepIsNotTakenForSkippedSamples) {
  ASSERT_EQ(try_record({"-F", "5000", "--", program("sleeper"), "1", "5000"}).status, 0);
  EXPECT_NEAR(coverage(), 1, 0.1) << Stacks(file());
}

}  // namespace
}  // namespace hotline::testing
