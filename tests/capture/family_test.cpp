// Whom the tracer looks at in each tick. The family is this process.

#include "capture/ptrace/family.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "support/run.h"

namespace hotline::testing {
namespace {

TEST(Family, WatchesAThreadThatHasWorkedButNotAWholeIdlePool) {
  const TracerOptions options{.period = kMillisecond};
  TracerMailbox mailbox;
  const Pace pace(options);
  const TimeAccounts accounts(mailbox, pace);
  Family family(options, mailbox, accounts);
  family.adopt(getpid());

  std::promise<void> end;
  const std::shared_future<void> ended = end.get_future();
  std::promise<uint32_t> worked;
  std::vector<std::jthread> threads;
  threads.emplace_back([&worked, ended] {
    while (clock_now(CLOCK_THREAD_CPUTIME_ID) < 5 * kMillisecond) {
    }
    worked.set_value(gettid());
    ended.wait();
  });
  const uint32_t worker = worked.get_future().get();
  while (threads.size() < 200) threads.emplace_back([ended] { ended.wait(); });
  EXPECT_TRUE(eventually([] {
    return std::ranges::count_if(list_threads(getpid()), [](uint32_t tid) {
             return ThreadStat::read(tid).value_or(ThreadStat{}).state == 'R';
           }) == 1;
  }));

  family.take_census(false);
  family.unwatch_unused_threads();
  EXPECT_GT(family.size(), threads.size());
  EXPECT_EQ(std::ranges::count(family.watched(), worker, &FamilyThread::tid), 1);
  // Under a sanitizer, starting may be work enough.
  EXPECT_LE(std::ranges::count_if(family.watched(),
                                  [](const FamilyThread* each) {
                                    return each->stat.state != 'R' && each->counts.run_time < kMillisecond;
                                  }),
            32);
  end.set_value();
}

}  // namespace
}  // namespace hotline::testing
