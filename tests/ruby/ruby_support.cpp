#include "ruby_support.h"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "support/paths.h"

namespace hotline::testing {
namespace {

std::string name_of_version(const ::testing::TestParamInfo<std::string>& info) {
  return "ruby" + info.param.substr(0, 1) + info.param.substr(2);
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(, EachRuby, ::testing::Values("3.1", "3.2", "3.3", "3.4", "4.0"), name_of_version);
INSTANTIATE_TEST_SUITE_P(, OldestAndNewestRuby, ::testing::Values("3.1", "4.0"), name_of_version);

std::string ruby_program(const std::string& version) {
  return version == "3.1" ? find_program("ruby3.1") : runtime_program("ruby-" + version, "ruby");
}

void RubyTest::SetUp() {
  if (ruby.empty()) GTEST_SKIP() << "Ruby " << GetParam() << " is not installed; see ./dev runtimes";
  for (const auto& file : std::filesystem::directory_iterator(source_path("tests/ruby/programs")))
    scratch.copy(file.path());
}

Result RubyTest::record(const Arguments& script, const RubyRun& how) const {
  const RunOptions options{.directory = scratch.path(), .ordinary_user = how.ordinary_user};
  std::filesystem::remove(profile());
  const Child target(Arguments{ruby, "--disable-gems", "-r./gate"} + how.ruby_options + script, options);
  target.wait_for("at the gate");
  Child recorder(hotline_command(Arguments{"record", "-p", target.pid_text()} + how.record_options), options);
  recorder.wait_for("Ctrl-C ends it");
  if (how.is_recorder_late) {
    recorder.signal(SIGSTOP);
  }
  target.signal(SIGUSR1);
  target.wait_for("at the end");
  recorder.signal(SIGCONT);
  recorder.signal(SIGINT);
  Result result = recorder.finish();
  EXPECT_EQ(result.status, 0) << result.err;
  result.out = target.out();
  return result;
}

// The program's own search path comes before LD_LIBRARY_PATH, but a preloaded library before both.
std::string RubyTest::copy_library() {
  const Result found =
      run({ruby, "--disable-gems", "-e", R"(print File.read("/proc/self/maps")[%r{/\S*libruby\S*}])"});
  const std::string copy = scratch.copy(found.out);
  ruby = scratch.write("ruby", fmt::format("#!/bin/sh\nLD_PRELOAD={} exec {} \"$@\"\n", copy, ruby));
  std::filesystem::permissions(ruby, std::filesystem::perms(0755));
  return copy;
}

std::string ruby_line(const std::string& file, const std::string& marker) {
  return fmt::format(R"({}:{}\))", file, line_of("tests/ruby/programs/" + file, "# " + marker));
}

}  // namespace hotline::testing
