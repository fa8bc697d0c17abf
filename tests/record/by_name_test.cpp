// -p NAME.

#include "record/ways.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

class ByName : public RecordingEachWay {
 protected:
  // Longer than the kernel keeps, and no other test's.
  const std::string name = "p" + std::to_string(getpid()) + "-of-the-name-test";
};
INSTANTIATE_TEST_SUITE_P(, ByName, ::testing::Values(kBpf, kPerf), way_name);

TEST_P(ByName, OneProcess) {
  const Child target({program("split", {}, name), "60"}, run_options());
  target.wait_for("started");
  const Result result = try_record({"-d", "0.2", "-p", name});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr(name + " is process " + target.pid_text()));
  EXPECT_GT(Stacks(file()).count("main;run"), 0);
  for (const Arguments& command :
       {Arguments{"doctor"}, Arguments{"map"}, Arguments{"symbolize", "1"}, Arguments{"top", "-d", "0.1"}}) {
    EXPECT_THAT(run_hotline(command + Arguments{"-p", name}, run_options()).err,
                HasSubstr("is process " + target.pid_text()));
  }
}

TEST_P(ByName, AServerWithItsWorkersIsOne) {
  const Child target({program("waits", {}, name)}, run_options());
  target.wait_for("started");
  EXPECT_THAT(try_record({"-d", "0.01", "-p", name}).err, HasSubstr("is process " + target.pid_text()));
}

TEST_P(ByName, TwoAreRefusedWithTheirIds) {
  const Arguments command{program("sleeper", {}, name), "60", "100"};
  const Child one(command, run_options());
  const Child other(command, run_options());
  one.wait_for("started");
  other.wait_for("started");
  const Result result = try_record({"-p", name});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, ::testing::AllOf(HasSubstr("2 processes are named"), HasSubstr(one.pid_text()),
                                           HasSubstr(other.pid_text())));
}

TEST_P(ByName, NoneOrNonsense) {
  EXPECT_THAT(try_record({"-p", name}).err, HasSubstr("there is no process named"));
  for (const char* word : {"", ",", "99999999999"}) EXPECT_EQ(try_record({"-p", word}).status, 2) << word;
}

}  // namespace
}  // namespace hotline::testing
