#include <gmock/gmock.h>

#include "report/made_profile.h"
#include "support/arguments.h"
#include "support/stacks.h"

// --by lock, --holders, and what the first answer says of locks.

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Weights = std::map<std::string, int64_t>;

class LockReports : public ::testing::Test {
 protected:
  void SetUp() override {
    made.profile().header.period = kMillisecond;
    made.profile().header.wall = true;
    made.add("main@" + source + ":1;idles@" + source + ":9", 20, {.thread = clerk});
    wait("serve@" + source + ":2", "ledger", 60, auditor, "post@" + source + ":3");
    wait("serve@" + source + ":2", "ledger", 40, auditor, "audit@" + source + ":4");
    wait("log@" + source + ":5", "journal", 15, ThreadId::none, "[unknown holder: a reason]|activity");
    // A pool whose leader waits for work, and a request that waits for a file's lock.
    wait("pool@" + source + ":6", "turn", 500, auditor, "pool@" + source + ":7;accept" + libc,
         WaitKind::idle);
    made.add("serve@" + source + ":8;flock" + libc, 5,
             {.thread = clerk,
              .task = made.builder().string("GET /"),
              .state = ThreadState::waiting,
              .wait = WaitKind::lock,
              .label = made.builder().string("17")});
  }

  void wait(const std::string& stack, const std::string& lock, int64_t weight, ThreadId owner,
            const std::string& held_at, WaitKind holders_wait = {}) {
    Sample sample{.time = time += kSecond,
                  .thread = clerk,
                  .state = ThreadState::waiting,
                  .wait = WaitKind::lock,
                  .label = made.builder().string(lock),
                  .owner = owner};
    made.add(stack + ";pthread_mutex_lock" + libc, weight, sample);
    sample.thread = owner == ThreadId::none ? clerk : owner;
    sample.wait = holders_wait;
    sample.state = holders_wait == WaitKind::unknown ? ThreadState::running : ThreadState::waiting;
    made.add(held_at, 0, sample);
  }

  Weights rows(const Arguments& options, int copies = 1) {
    const nlohmann::json report =
        json_output_of(Arguments{"report"} + options + Arguments(copies, made.save()));
    Weights weights = column_of(report, "self");
    std::erase_if(weights, [](const auto& row) { return row.second == 0; });
    int64_t sum = 0;
    for (const auto& [name, weight] : weights) sum += weight;
    EXPECT_EQ(sum, report["total"]);
    return weights;
  }

  MadeProfile made;
  const std::string source = made.scratch.write("bank.c", "1\n2\n3\nadd_up_everything();\n5\n6\n7\n8\n9\n");
  const std::string libc = "|module=/usr/lib/libc.so.6";
  const ThreadId clerk = made.thread(10, "bank", 11, "clerk");
  const ThreadId auditor = made.thread(10, "bank", 12, "auditor");
  Nanoseconds time = 0;
};

TEST_F(LockReports, ByLockHasOnlyContention) {
  EXPECT_EQ(rows({"--by", "lock"}), (Weights{{"ledger", 100}, {"journal", 15}}));
  EXPECT_EQ(rows({"--by", "lock", "--focus", "log"}), (Weights{{"journal", 15}}));
  EXPECT_THAT(output_of({"report", "--by", "lock", made.save()}), HasSubstr("left out: 0.005 s"));
}

TEST_F(LockReports, HoldersGetTheWaiting) {
  const Weights expected{{"post", 60}, {"audit", 40}, {"[unknown holder: a reason]", 15}};
  EXPECT_EQ(rows({"--holders"}), expected);
  EXPECT_EQ(rows({"--holders", "--by", "own"}), expected);
  EXPECT_EQ(rows({"--holders", "--by", "lock", "--focus", "audit"}), (Weights{{"ledger", 40}}));
  EXPECT_EQ(rows({"--holders", "--thread", "auditor"}), (Weights{{"post", 60}, {"audit", 40}}));
  EXPECT_EQ(rows({"--holders", "--from", "2", "--to", "2.5"}), (Weights{{"audit", 20}}));
}

TEST_F(LockReports, HoldersSurviveTheSummingOfManyFiles) {
  EXPECT_EQ(rows({"--holders"}, 2),
            (Weights{{"post", 120}, {"audit", 80}, {"[unknown holder: a reason]", 30}}));
  EXPECT_EQ(rows({"--holders", "--from", "0.5", "--to", "2"}, 2), (Weights{{"post", 120}, {"audit", 40}}));
}

TEST_F(LockReports, EveryReadingCommandTakesHolders) {
  const std::string file = made.save();
  EXPECT_EQ(Stacks(file, {"--holders"}).count("^audit$"), 40);
  EXPECT_THAT(line_with(output_of({"annotate", "audit", "--holders", file}), "add_up_everything"),
              HasSubstr("%"));
  EXPECT_THAT(output_of({"diff", "--holders", "--json", file, file}), HasSubstr("audit"));
  EXPECT_THAT(output_of({"diff", "--by", "lock", "--json", file, file}), HasSubstr("ledger"));
  EXPECT_EQ(run_hotline({"view", "--holders", "-o", made.scratch.path("page.html"), file}).status, 0);
  EXPECT_EQ(Stacks(file).matching("audit").lines().size(), 0) << "a sighting is no sample";
}

TEST_F(LockReports, TheFirstAnswerSaysWhereItWaitsAndWhereItIsHeld) {
  const std::string answer = output_of({"report", "--all", made.save()});
  EXPECT_THAT(line_with(answer, "waits for ledger"), HasSubstr("bank.c:2 in serve"));
  EXPECT_THAT(answer, AllOf(HasSubstr("bank.c:3 in post (60.0%)"), HasSubstr("bank.c:4 in audit (40.0%)"),
                            Not(HasSubstr("waits for turn"))));
}

TEST_F(LockReports, AFileWithoutSightingsSaysSo) {
  std::erase_if(made.profile().samples, [](const Sample& sample) { return sample.weight == 0; });
  EXPECT_EQ(rows({"--holders"}), (Weights{{"[unknown holder: this file does not say where it was]", 615}}));
}

TEST_F(LockReports, BothNeedWaitingTime) {
  made.profile().header.wall = false;
  for (const Arguments& options : {Arguments{"--holders"}, Arguments{"--by", "lock"}}) {
    const Result result = run_hotline(Arguments{"report", made.save()} + options);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("record with --wall"));
  }
}

}  // namespace
}  // namespace hotline::testing
