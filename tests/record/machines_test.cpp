// Kernels and machines unlike this one, by giving Hotline their answers.

#include <csignal>
#include <filesystem>

#include "process/procfs.h"
#include "record/ways.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

// Enough turns of the timer's period that one in step with the loop does not weigh.
constexpr const char* kSplitSeconds = "0.5";

class Machines : public RecordingEachWay {
 protected:
  // See other_machine.c.
  RunOptions on_machine(std::map<std::string, std::string> answers) const {
    RunOptions options = run_options();
    options.environment = std::move(answers);
    options.environment["LD_PRELOAD"] = shim_;
    options.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0";
    return options;
  }

  void expect_split(const Result& result) const {
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_NEAR(Stacks(file()).share("^_start;.*;main;run;half"), 50, 12) << Stacks(file());
  }

 private:
  std::string shim_ = program("other_machine", {"-shared", "-fPIC"}, "other_machine.so");
};
const Way kRoot{"root", "auto"};
const Way kUser{"user", "auto", true};
INSTANTIATE_TEST_SUITE_P(, Machines, ::testing::Values(kRoot, kPerfAsRoot, kUser), way_name);

TEST_P(Machines, OlderKernels) {
  const std::string split = program("split");
  for (const char* version : {"510", "515"})
    expect_split(
        run(record_command({"-F", "3000", "--", split, kSplitSeconds}), on_machine({{"LINUX", version}})));
}

TEST_P(Machines, ManyMoreCpusPossibleThanOnline) {
  RunOptions options = on_machine({{"POSSIBLE", "512"}});
  const Result result = run(record_command({"-F", "3000", "--", program("split"), kSplitSeconds}), options);
  expect_split(result);
  EXPECT_THAT(result.err, ::testing::Not(HasSubstr("ptrace")));
}

// perf itself needs their product.
using MachinesByDefault = Machines;
INSTANTIATE_TEST_SUITE_P(, MachinesByDefault, ::testing::Values(kRoot, kUser), way_name);

TEST_P(MachinesByDefault, DescriptorsGrowWithThreadsPlusCpus) {
  const RacesAProcess plain_recorder;  // A sanitizer's memory would count as ours.
  const Child target({program("sleeper"), "60", "10000", "2000"}, run_options());
  target.wait_for("started");
  Child recorder(record_command({"-p", target.pid_text()}), on_machine({{"ONLINE", "192"}}));
  recorder.wait_for("recording with");
  ASSERT_TRUE(eventually([&] { return Stacks(file()).count("^_start;.*;main;work") > 20; }));
  const std::filesystem::directory_iterator descriptors("/proc/" + recorder.pid_text() + "/fd");
  EXPECT_LT(std::distance(descriptors, {}), 3 * 2000 + 7 * 192);
  EXPECT_LT(ProcessStatus::read(recorder.pid())->number("VmHWM"), 200 << 10);
  recorder.signal(SIGINT);
  EXPECT_EQ(recorder.finish().status, 0);
}

using RootsMachines = Machines;
INSTANTIATE_TEST_SUITE_P(, RootsMachines, ::testing::Values(kRoot), way_name);

// The kernel then tells root of every process on the machine.
TEST_P(RootsMachines, WithManyThreadsChildrenAreFollowedAndStrangersAreNot) {
  const Child stranger({"sh", "-c", "while :; do " + program("awkward_stacks") + " vdso 0.01; done"});
  const Child target(
      {"sh", "-c",
       program("sleeper") + " 60 10000 40 & while :; do " + program("lifetimes") + " child; done"});
  target.wait_for("started");
  const Result result =
      run(record_command({"--wall", "-d", "1", "-p", target.pid_text()}), on_machine({{"ONLINE", "192"}}));
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks stacks(file());
  EXPECT_GT(stacks.count("^_start;.*;main;short_child"), 20) << stacks;
  EXPECT_GT(stacks.count("^_start;.*;main;nap"), 200) << stacks;
  const Profile profile = read_profile();
  for (const std::string& text : profile.strings) EXPECT_THAT(text, ::testing::Not(HasSubstr("awkward")));
}

using UsersMachines = Machines;
INSTANTIATE_TEST_SUITE_P(, UsersMachines, ::testing::Values(kUser), way_name);

TEST_P(UsersMachines, YamaIsNamedWhereItHidesAVm) {
  const Child php({"php", "-r", "echo 'started'; for (;;) usleep(1000);"}, run_options());
  const Child native({program("split"), "60"}, run_options());
  php.wait_for("started");
  native.wait_for("started");
  const RunOptions ubuntu = on_machine({{"YAMA", "1"}});
  const std::string remedy = "ptrace_scope .*hotline record --";

  const Result refused = run(record_command({"-d", "0.1", "-p", php.pid_text()}), ubuntu);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, ContainsRegex(remedy));
  const Result doctor = run_hotline({"doctor", "-p", php.pid_text()}, ubuntu);
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, ContainsRegex("runtime +PHP"));
  EXPECT_THAT(doctor.out, ContainsRegex("record -p +no .*" + remedy));
  EXPECT_THAT(run_hotline({"doctor", "-p", php.pid_text()}, run_options()).out,
              ContainsRegex("record -p +yes +with perf and ptrace"));
  EXPECT_THAT(run_hotline({"doctor", "-p", php.pid_text()}, on_machine({{"YAMA", "2"}})).out,
              ContainsRegex("record -p +no .*ptrace_scope [^\n]*; run it with sudo\n"));

  expect_split(run(record_command({"-F", "3000", "-d", "0.8", "-p", native.pid_text()}), ubuntu));
  EXPECT_THAT(run_hotline({"doctor", "-p", native.pid_text()}, ubuntu).out,
              ContainsRegex("--wall +no .*" + remedy));
}

TEST_P(Machines, DebiansParanoiaHasARemedyThatWorks) {
  const Result doctor = run_hotline({"doctor"}, on_machine({{"PARANOIA", "3"}}));
  EXPECT_THAT(doctor.out,
              ContainsRegex(way().ordinary_user ? "perf +no .*sudo" : "perf +no .*CAP_SYS_ADMIN"));
  EXPECT_THAT(doctor.out, HasSubstr("record will use ptrace"));
}

}  // namespace
}  // namespace hotline::testing
