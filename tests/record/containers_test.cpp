// Other mount and pid namespaces, and whole cgroups.

#include <csignal>
#include <filesystem>

#include "record/ways.h"
#include "support/cgroup.h"

namespace hotline::testing {
namespace {

const Arguments kNewNamespaces{"unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"};

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

using Containers = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Containers, ::testing::Values(kBpf, kPerfAsRoot, Way{"ptrace", "ptrace"}),
                         way_name);

TEST_P(Containers, FromOutsideFilesAreTheContainers) {
  // Outside, the same path holds another program; the debug file exists only inside.
  std::filesystem::create_directories(scratch.path("inside"));
  std::filesystem::create_directories(scratch.path("app"));
  program("lifetimes", {}, "app/server");
  program("split", {}, "inside/server");
  run({"sh", "-c",
       "objcopy --only-keep-debug server server.debug && objcopy -S --add-gnu-debuglink=server.debug server"},
      {.directory = scratch.path("inside")});
  const auto container = [&](const std::string& seconds) {
    return joined(kNewNamespaces, {"sh", "-c", "mount --bind inside app && exec app/server " + seconds});
  };
  EXPECT_NEAR(record(container("0.5")).share("^_start;.*;main;run;half"), 50, 10);

  const Child running(container("60"), run_options());
  running.wait_for("started");
  ASSERT_EQ(try_record({"-d", "0.3", "-p", running.pid_text()}).status, 0);
  EXPECT_GT(Stacks(file()).share("^_start;.*;main;run;"), 95);
}

TEST_P(Containers, FromInside) {
  // The command opens a further pid namespace.
  const Arguments inner = joined(kNewNamespaces, {program("split"), "0.2", "2"});
  const Result result = run(joined(kNewNamespaces, record_command(joined({"--"}, inner))), run_options());
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks stacks(file());
  EXPECT_GT(stacks.share(";(main|start_thread);run;"), 90) << stacks;
  for (const Process& process : read_profile().processes) EXPECT_LT(process.pid, 20);
}

class Cgroups : public RecordingEachWay {
 protected:
  void SetUp() override {
    if (cgroup.path().empty()) GTEST_SKIP() << "needs root and a cgroup2 tree";
  }
  Cgroup cgroup;
};
INSTANTIATE_TEST_SUITE_P(, Cgroups, ::testing::Values(kBpf, kPerfAsRoot), way_name);

TEST_P(Cgroups, AllThatComesAndGoesAndNothingElse) {
  const Child present({program("split"), "60"}, cgroup.enter());
  const Child outside({program("awkward_stacks"), "vdso", "60"});
  const std::string lifetimes = program("lifetimes");
  present.wait_for("started");
  Child recorder(record_command({"--cgroup", cgroup.path()}), run_options());
  recorder.wait_for("recording with");
  run({lifetimes, "children"}, cgroup.enter());
  run({lifetimes, "short-threads"}, cgroup.enter());
  recorder.signal(SIGTERM);
  ASSERT_EQ(recorder.finish().status, 0);

  const Stacks stacks(file());
  EXPECT_GT(stacks.count("^_start;.*;main;run;half"), 0) << stacks;
  EXPECT_NEAR(stacks.count("^_start;.*;main;short_child"), 280, 80) << stacks;
  EXPECT_GT(stacks.count("start_thread;too_short_to_sample"), 150) << stacks;
  EXPECT_EQ(stacks.count("in_vdso"), 0);
}

TEST_P(Cgroups, WaitingTime) {
  const Child target({program("sleeper"), "60", "10000"}, cgroup.enter());
  target.wait_for("started");
  ASSERT_EQ(try_record({"--wall", "-d", "1", "--cgroup", cgroup.path()}).status, 0);
  const Stacks stacks(file());
  EXPECT_GT(stacks.share("^_start;.*;main;nap"), 50) << stacks;
  EXPECT_NEAR(stacks.total(), 1e-9 * static_cast<double>(read_profile().duration) * 999, 150) << stacks;
}

}  // namespace
}  // namespace hotline::testing
