// The locks of the C library, and who holds them.

#include "support/locks.h"

#include <csignal>
#include <thread>

#include "record/ways.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Pair;

auto waits(const std::string& thread, const std::string& what) {
  return Pair(thread, ElementsAre(MatchesRegex(what)));
}

class Locks : public RecordingEachWay {
 protected:
  void record_stuck(const std::string& binary) const {
    const Child target({binary}, run_options());
    target.wait_for("started");
    ASSERT_EQ(try_record({"--wall", "-d", "0.3", "-p", target.pid_text()}).status, 0);
  }

  void expect_those_of_glibc() const {
    EXPECT_THAT(lock_waits(read_profile()),
                ElementsAre(waits("heap", "mutex 0x[0-9a-f]+ held by heap."),
                            waits("inheriting", "inheriting_lock held by inheriting."),
                            waits("member", R"(account\+0x10 held by member.)"),
                            waits("plain", "plain_lock held by plain."), waits("pool", "turn held by pool"),
                            waits("read", R"(read_lock held by \?)"),
                            waits("recursive", "recursive_lock held by recursive."),
                            waits("robust", "robust_lock held by robust."),
                            waits("stream", "glibc lock 0x[0-9a-f]+ held by stream."),
                            waits("timed", "timed_lock held by timed."),
                            waits("written", "written_lock held by written.")));
  }
};
INSTANTIATE_TEST_SUITE_P(, Locks, ::testing::Values(kBpf, kPerf, kPtraceByTimer), way_name);

TEST_P(Locks, EachKindHasItsNameAndHolder) {
  record_stuck(program("stuck"));
  expect_those_of_glibc();
  const Stacks holders(file(), {"--holders"});
  EXPECT_GT(holders.share(";holds;"), 50) << holders;
  EXPECT_EQ(holders.count(";waits;"), 0) << holders;
  EXPECT_GT(holders.count("a lock does not record its readers"), 0) << holders;
  EXPECT_THAT(run_hotline({"report", "--by", "lock", file()}).out, HasSubstr("plain_lock"));
}

TEST_P(Locks, HoldersAreKnownThoughTheRecorderIsOftenKeptFromTheCpu) {
  using namespace std::chrono_literals;
  const Child target({program("stuck")}, run_options());
  target.wait_for("started");
  Child recorder(record_command({"--wall", "-d", "0.5", "-p", target.pid_text()}), run_options());
  while (process_state(recorder.pid()) != 'Z') {
    recorder.signal(SIGSTOP);
    std::this_thread::sleep_for(6ms);
    recorder.signal(SIGCONT);
    std::this_thread::sleep_for(200us);
  }
  ASSERT_EQ(recorder.finish().status, 0);
  expect_those_of_glibc();
}

TEST_P(Locks, ARareLongSectionGetsTheWaitingThatItCauses) {
  const Result result = try_record({"--wall", "--", program("sections"), "1.5", "3", "400", "sleep"});
  ASSERT_EQ(result.status, 0) << result.err;
  expect_sections_as_measured(file(), result.out);
  EXPECT_THAT(result.err, AllOf(HasSubstr("waits for ledger_lock at "), HasSubstr("held meanwhile at ")));
}

using OtherLocks = Locks;
INSTANTIATE_TEST_SUITE_P(, OtherLocks, ::testing::Values(kPerf), way_name);

TEST_P(OtherLocks, InAStaticProgram) {
  record_stuck(program("stuck", {"-static"}));
  expect_those_of_glibc();
}

TEST_P(OtherLocks, MuslRecordsTheHolderOfAllButPlainMutexes) {
  if (run({"sh", "-c", "command -v musl-gcc"}).status != 0) GTEST_SKIP() << "musl-tools is not installed";
  record_stuck(scratch.compile("tests/record/programs/stuck.c", "stuck", {}, "musl-gcc"));
  EXPECT_THAT(lock_waits(read_profile()),
              ::testing::IsSupersetOf({waits("plain", R"(plain_lock held by \?)"),
                                       waits("recursive", "recursive_lock held by recursive."),
                                       waits("robust", "robust_lock held by robust.")}));
  EXPECT_GT(Stacks(file(), {"--holders"}).count("musl does not record who holds a plain mutex"), 0);
}

using LocksInContainers = Locks;
INSTANTIATE_TEST_SUITE_P(, LocksInContainers, ::testing::Values(kBpf), way_name);

TEST_P(LocksInContainers, AHolderHasAnotherIdInside) {
  Child recorder(record_command({"--wall", "--", "unshare", "--mount", "--pid", "--fork", "--kill-child",
                                 "--mount-proc", program("stuck")}),
                 run_options());
  recorder.wait_for("started");
  EXPECT_TRUE(eventually([&] {
    const Result report = run_hotline({"report", "--holders", "--by", "thread", "--json", file()});
    return report.out.find("plain+") != std::string::npos;
  }));
}

}  // namespace
}  // namespace hotline::testing
