#include "otp.h"

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "support/paths.h"

namespace hotline::testing {

INSTANTIATE_TEST_SUITE_P(Otp, EachRelease, ::testing::Range(25, 30), ::testing::PrintToStringParamName());

void OtpTest::use_release(int release) {
  const bool is_debian = release == kDebianOtp;
  prefix_ = runtime_path(is_debian ? "erlang-base" : "erlang-" + std::to_string(release));
  if (prefix_.empty())
    GTEST_SKIP() << "Erlang/OTP " << release << " is missing; see ./dev test and ./dev runtimes";
  if (is_debian) prefix_ += "/usr";
  erl_ = program("erl");
  options_.environment["PATH"] = prefix_ + "/bin:/usr/bin:/bin";
}

void OtpTest::prepare(const std::string& file) const {
  scratch_.copy(source_path("tests/beam/programs/" + file));
  if (!file.ends_with(".erl")) return;
  const Result result = run({program("erlc"), file}, {.directory = scratch_.path(),
                                                      .environment = {{"ERL_FLAGS", "+S 1 +sbwt none"}}});
  if (result.status != 0) fail("cannot compile {}: {}{}", file, result.out, result.err);
}

void OtpTest::prepare_callers() const {
  prepare("included.hrl");
  prepare("callers.erl");
  scratch_.compile("tests/beam/programs/spin_nif.c", "spin_nif.so",
                   {"-shared", "-fPIC", "-I" + prefix_ + "/lib/erlang/usr/include"});
}

Arguments OtpTest::erl(const Arguments& arguments) const { return Arguments{erl_, "-noshell"} + arguments; }

Arguments OtpTest::callers(int milliseconds, const Arguments& workloads, const Arguments& flags) const {
  return erl(flags + Arguments{"-run", "callers", "main", std::to_string(milliseconds)} + workloads);
}

Result OtpTest::record(const Arguments& options, const Arguments& command) const {
  const Arguments launch = command.empty() ? command : Arguments{"--"} + command;
  Result result = run_hotline(Arguments{"record"} + options + launch, options_);
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  return result;
}

Stacks OtpTest::stacks_of(const std::string& task, const Arguments& options) const {
  return Stacks(profile(), options + Arguments{"--task", task});
}

std::string OtpTest::use_copy_of_emulator() {
  const std::string root = prefix_ + "/lib/erlang";
  for (const auto& entry : std::filesystem::directory_iterator(root)) {
    if (!entry.path().filename().string().starts_with("erts-")) continue;
    for (const char* name : {"beam.smp", "erl_child_setup", "erlexec", "inet_gethost"})
      scratch_.copy(entry.path() / "bin" / name);
  }
  erl_ = scratch_.path("erlexec");
  options_.environment.insert({{"ROOTDIR", root},
                               {"BINDIR", scratch_.path()},
                               {"EMU", "beam"},
                               {"PROGNAME", "erl"},
                               {"LD_LIBRARY_PATH", prefix_ + "/lib"}});
  return scratch_.path("beam.smp");
}

bool yama_forbids_attaching() {
  return read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0")[0] != '0';
}

// Only an Erlang function's name ends in a slash and a number.
std::string under_middle(const std::string& frames) {
  return "^callers:outer/1;callers:middle/1;" + frames + R"((;([^;/]|/[^;\d])+)*$)";
}

}  // namespace hotline::testing
