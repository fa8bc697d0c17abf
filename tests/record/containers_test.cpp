// Other mount and pid namespaces, and whole cgroups.

#include <csignal>
#include <filesystem>

#include "record/ways.h"
#include "support/cgroup.h"
#include "support/go.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

const Arguments kNewNamespaces{"unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"};

using Containers = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Containers, ::testing::Values(kBpf, kPerfAsRoot, Way{"ptrace", "ptrace"}),
                         way_name);

TEST_P(Containers, FromOutsideFilesAreTheContainers) {
  // Outside, the same path holds another program; the debug file exists only inside.
  std::filesystem::create_directories(scratch.path("inside"));
  std::filesystem::create_directories(scratch.path("app"));
  program("lifetimes", {}, "app/server");
  program("split", {}, "inside/server");
  scratch.shell(
      "cd inside; objcopy --only-keep-debug server server.debug; objcopy -S --add-gnu-debuglink=server.debug "
      "server");
  const auto container = [&](const std::string& seconds) {
    return kNewNamespaces + Arguments{"sh", "-c", "mount --bind inside app && exec app/server " + seconds};
  };
  EXPECT_NEAR(sampled(record(container("0.5"))).share("^_start;.*;main;run;half"), 50, 10);

  const Child running(container("60"), run_options());
  running.wait_for("started");
  ASSERT_EQ(try_record({"-d", "0.3", "-p", running.pid_text()}).status, 0);
  EXPECT_GT(sampled(Stacks(file())).share("^_start;.*;main;run;"), 95);
}

TEST_P(Containers, FromInside) {
  // The command opens a further pid namespace.
  const Arguments inner = kNewNamespaces + Arguments{program("split"), "0.2", "2"};
  const Result result = run(kNewNamespaces + record_command(Arguments{"--"} + inner), run_options());
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks stacks = sampled(Stacks(file()));
  EXPECT_GT(stacks.share(";(main|start_thread);run;"), 90) << stacks;
  for (const Process& process : read_profile().processes) EXPECT_LT(process.pid, 20);
}

TEST_P(Containers, FromInsideATimeNamespace) {
  for (const char* offset : {"--monotonic=100000", "--monotonic=-5"}) {
    const Arguments shifted{"unshare", "--time", "--fork", offset};
    if (run(shifted + Arguments{"true"}).status != 0) GTEST_SKIP() << "needs time namespaces";
    const Result result = run(shifted + record_command({"--", program("split"), "0.2"}), run_options());
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_NEAR(Stacks(file()).count("^_start;.*;main;run"), 200, 50);
    const Profile profile = read_profile();
    for (const Sample& sample : profile.samples) ASSERT_LE(sample.time, profile.duration + kMillisecond);
  }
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

TEST_P(Cgroups, FollowsItsPathThroughRestarts) {
  const std::string split = program("split");
  Child recorder(record_command({"--cgroup", cgroup.path()}), run_options());
  recorder.wait_for("recording with");
  for (int restarts = 0; restarts < 3; ++restarts) {
    run({split, "0.2"}, cgroup.enter());
    ASSERT_TRUE(eventually([&] { return rmdir(cgroup.path().c_str()) == 0; }));
    std::filesystem::create_directory(cgroup.path());
  }
  recorder.signal(SIGTERM);
  ASSERT_EQ(recorder.finish().status, 0);
  EXPECT_NEAR(Stacks(file()).count("^_start;.*;main;run"), 600, 100);
  EXPECT_NEAR(1e-9 * static_cast<double>(read_profile().cpu_time), 0.6, 0.1);
}

TEST_P(Cgroups, WaitingTime) {
  const Child target({program("sleeper"), "60", "10000"}, cgroup.enter());
  target.wait_for("started");
  ASSERT_EQ(try_record({"--wall", "-d", "1", "--cgroup", cgroup.path()}).status, 0);
  const Stacks stacks(file());
  EXPECT_GT(stacks.share("^_start;.*;main;nap"), 50) << stacks;
  EXPECT_NEAR(stacks.total(), 1e-9 * static_cast<double>(read_profile().duration) * 999, 150) << stacks;
}

TEST_F(Recording, EightRuntimesInOneCgroupEachWithLines) {
  const Cgroup cgroup;
  if (cgroup.path().empty()) GTEST_SKIP() << "needs root and a cgroup2 tree";
  const std::string otp = runtime_path("erlang-base") + "/usr/bin/";
  const std::string programs = "tests/record/programs/";
  if (runtime_path("erlang-base").empty() || find_program("ruby").empty() || go_command("1.19").empty())
    GTEST_SKIP() << "needs all eight runtimes";
  const std::string go_service =
      build_go("1.19", programs + "service.go", scratch.path("service"), {"-ldflags=-s -w"});
  ASSERT_EQ(run({"javac", "-d", ".", source_path(programs + "Service.java")}, run_options()).status, 0);
  ASSERT_EQ(run({otp + "erlc", source_path(programs + "service.erl")}, run_options()).status, 0);

  // Four are there before the recording, and four come during it, one of them in a container.
  const RunOptions inside = cgroup.enter(run_options());
  const Child erlang({otp + "erl", "-noshell", "+S", "1", "-s", "service", "main"}, inside);
  const Child node({"node", source_path(programs + "service.js")}, inside);
  const Child ruby({"ruby", "--disable-gems", source_path(programs + "service.rb")}, inside);
  for (const Child* each : {&erlang, &node, &ruby}) each->wait_for("started");
  const Child native({program("split"), "120"}, inside);
  Child recorder(record_command({"--cgroup", cgroup.path()}), run_options());
  recorder.wait_for("recording with");
  const Child java(kNewNamespaces + Arguments{"java", "-cp", ".", "Service"}, inside);
  const Child php({"php", source_path(programs + "service.php")}, inside);
  const Child python({"/usr/bin/python3", source_path(programs + "service.py")}, inside);
  const Child go({go_service}, inside);

  const auto hot_line = [&](const std::string& function, const std::string& source) {
    return function + R"( \([^;]*)" + source + ":" + std::to_string(line_of(programs + source, " hot")) +
           R"(\))";
  };
  const Arguments expected{R"(half \([^;]*split\.c:)",         hot_line("Service.mix", "Service.java"),
                           hot_line("mix", "service.php"),     hot_line("service:mix/1", "service.erl"),
                           hot_line("mix", "service.py"),      hot_line("mix", "service.js"),
                           hot_line("main.mix", "service.go"), hot_line("mix", "service.rb")};
  eventually([&] {
    usleep(500'000);
    const Stacks so_far(file(), {"--by", "line"});
    return std::ranges::all_of(expected, [&](const std::string& line) { return so_far.count(line) > 100; });
  });
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.finish().status, 0);
  const Stacks stacks(file(), {"--by", "line"});
  for (const std::string& line : expected) EXPECT_GT(stacks.count(line), 100) << line << stacks;
  EXPECT_GT(stacks.complete_share(), 97) << stacks.matching("truncated");
}

}  // namespace
}  // namespace hotline::testing
