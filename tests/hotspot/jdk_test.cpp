#include "hotspot/jdk_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "formats/open.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

std::string program_path(const std::string& name) { return "tests/hotspot/programs/" + name; }

}  // namespace

INSTANTIATE_TEST_SUITE_P(Jdk, EachJdk, ::testing::Values(8, 11, 17, 21, 25),
                         ::testing::PrintToStringParamName());

std::string jdk_home(int release) {
  const std::string folder = release == 17 ? kDebianJdk : runtime_path(fmt::format("openjdk-{}", release));
  if (folder.empty()) return {};
  std::error_code missing;
  return std::filesystem::canonical(folder + "/bin/javac", missing).parent_path().parent_path();
}

void JdkTest::SetUp() {
  if (jdk_home(17).empty()) GTEST_SKIP() << "openjdk-17-jdk-headless is not installed";
  if (jdk_home(release()).empty()) GTEST_SKIP() << "no JDK " << release() << "; `./dev runtimes` installs it";
}

Arguments JdkTest::java(const std::string& workload, const Arguments& arguments, const Arguments& options) {
  const Result compiled = run({jdk_home(17) + "/bin/javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
                               "-source", "8", "-target", "8", "-d", scratch_.path(), "-sourcepath",
                               source_path(program_path("")), source_path(program_path(workload + ".java"))});
  EXPECT_EQ(compiled.status, 0) << compiled.err;
  // With -Xbatch a workload waits for the compiler, however busy the machine is.
  Arguments command{tool("java"), "-Xbatch", "-cp", scratch_.path()};
  command.insert(command.end(), options.begin(), options.end());
  command.push_back(workload);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Arguments JdkTest::mixed() {
  const std::string headers = "-I" + jdk_home(17) + "/include";
  const std::string library = scratch_.compile(program_path("mixed.c"), "libmixed.so",
                                               {"-shared", "-fPIC", headers, headers + "/linux"});
  return java("Mixed", {library},
              {"-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Mixed::neverInlined"});
}

Result JdkTest::record(const Arguments& command, Arguments options, RunOptions how) {
  if (std::ranges::count(options, "--capture") == 0) options.insert(options.end(), {"--capture", "perf"});
  options.insert(options.begin(), {"record", "-o", recording()});
  if (!command.empty()) options.emplace_back("--");
  options.insert(options.end(), command.begin(), command.end());
  how.directory = scratch_.path();
  Result result = run_hotline(options, how);
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  return result;
}

Profile JdkTest::profile() const { return open_profiles({recording()}).profile; }

std::vector<std::string> JdkTest::thread_names() const {
  const Profile read = profile();
  std::vector<std::string> names;
  for (const Thread& thread : read.threads) names.push_back(read[thread.name]);
  return names;
}

std::string at_line(const std::string& workload, const std::string& marker) {
  return fmt::format(R"(\({}\.java:{}\))", workload, line_of(program_path(workload + ".java"), marker));
}

}  // namespace hotline::testing
