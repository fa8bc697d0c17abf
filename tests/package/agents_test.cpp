// The agents load beside musl, and beside any glibc since 2.17.

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <filesystem>
#include <map>

#include "support/paths.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr int kOldestGlibc = 17;
constexpr const char* kMusl = "/usr/lib/x86_64-linux-musl/libc.so";

// Each symbol, with the minor number of the first glibc that had it; 0 if it names none.
std::map<std::string, int> dynamic_symbols(const std::string& which, Arguments files) {
  files.insert(files.begin(), {"nm", "--dynamic", which});
  const std::string listing = run(files).out;
  // A weak reference, "w", may stay undefined.
  const RE2 line(R"( [A-Zi] (\w+)(?:@+GLIBC_2\.(\d+))?)");
  std::map<std::string, int> symbols;
  re2::StringPiece rest = listing;
  for (std::string name, minor; RE2::FindAndConsume(&rest, line, &name, &minor);) {
    const int since = minor.empty() ? 0 : std::stoi(minor);
    int& first = symbols.try_emplace(name, since).first->second;
    first = std::min(first, since);
  }
  return symbols;
}

TEST(Agents, AskOnlyForWhatEveryLibcHas) {
  if (!std::filesystem::exists(kMusl)) GTEST_SKIP() << "musl is not installed";
  const auto musl = dynamic_symbols("--defined-only", {kMusl});
  const auto glibc = dynamic_symbols("--defined-only",
                                     {"/lib/x86_64-linux-gnu/libc.so.6", "/lib/x86_64-linux-gnu/libm.so.6"});
  for (const auto& agent : std::filesystem::directory_iterator(build_path("lib/hotline"))) {
    if (agent.path().extension() != ".so") continue;
    SCOPED_TRACE(agent.path());
    std::string needs = run({"readelf", "--dynamic", agent.path()}).out;
    EXPECT_EQ(RE2::GlobalReplace(&needs, R"(NEEDED.*\[(libpthread.so.0|libdl.so.2)\])", ""), 2);
    EXPECT_THAT(needs, Not(ContainsRegex("NEEDED|VERNEED")));
    const auto imports = dynamic_symbols("--undefined-only", {agent.path()});
    ASSERT_TRUE(imports.contains("malloc") || imports.contains("dlsym") || imports.contains("sapi_module"));
    for (const auto& [name, unversioned] : imports) {
      // C++'s library is linked in. The others mean something else in musl, or without a version.
      EXPECT_THAT(name, Not(ContainsRegex("^_Z|newlocale|pthread_cond_|realpath")));
      if (!glibc.contains(name)) continue;  // It is the VM's.
      EXPECT_LE(glibc.at(name), kOldestGlibc) << name << " belongs in agents/any_libc.cpp";
      EXPECT_TRUE(musl.contains(name)) << name << " belongs in agents/any_libc.cpp";
    }
  }
}

TEST(Agents, ThrowAndCatchInAMuslProcess) {
  const std::string agent = build_path("lib/hotline/libhotline-jvm.so");
  if (find_program("musl-gcc").empty() || !std::filesystem::exists(agent))
    GTEST_SKIP() << "needs musl-gcc and the JVM's agent";
  const Scratch scratch;
  const Result result =
      run({scratch.compile("tests/package/programs/unwilling_jvm.c", "jvm", {}, "musl-gcc"), agent});
  EXPECT_EQ(result.status, 0) << result.out;
  EXPECT_THAT(result.err, HasSubstr("this JVM does not let an agent rewrite its classes"));
}

}  // namespace
}  // namespace hotline::testing
