#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <sstream>

#include "base/error.h"
#include "runtimes/php/memory/allocator.h"
#include "support/breakpoints.h"
#include "support/racing.h"
#include "support/stacks.h"
#include "web_server.h"

// The heaps here are so small that no breakpoint rests, and that the ring holds all their hits.

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

class PhpAllocator : public EachPhp {};

TEST_P(PhpAllocator, IsFoundWithoutSymbols) {
  const auto elf = ElfFile::open(GetParam().program());
  const auto allocator = php::Allocator::find(*elf);
  ASSERT_TRUE(allocator);
  for (const auto& [name, address] : {std::pair("zend_mm_alloc_small_slow", allocator->took_small),
                                      {"zend_mm_alloc_large", allocator->took_large},
                                      {"zend_mm_alloc_huge", allocator->took_huge}}) {
    const auto symbol = elf->find_symbol(name);
    EXPECT_TRUE(!symbol || address - raw(symbol->address) < symbol->size) << name;
  }
  EXPECT_FALSE(php::Allocator::find(*ElfFile::open("/proc/self/exe")));
}

class PhpMemory : public EachPhp {
 protected:
  void SetUp() override {
    EachPhp::SetUp();
    if (const std::string why = why_no_breakpoints(); !why.empty()) GTEST_SKIP() << why;
  }

  Stacks live() const { return Stacks(scratch_.profile(), {"--event", "live", "--by", "line"}); }

  // The script waits until the breakpoints are set. At this rate it ends while hits still carry their names.
  Result record(const Arguments& steps, bool ordinary_user, const Arguments& options = {}) const {
    Child php(Arguments{GetParam().program(), "-n"} + options + Arguments{"memory.php"} + steps,
              {.directory = scratch_.path(), .ordinary_user = ordinary_user});
    php.wait_for("waiting");
    Child recorder(
        hotline_command({"record", "--alloc", "-F", "49", "-o", scratch_.profile(), "-p", php.pid_text()}),
        {.ordinary_user = ordinary_user});
    recorder.wait_for("Ctrl-C ends it");
    scratch_.write("go", "");
    Result result = php.finish();
    result.err = recorder.finish().err;
    return result;
  }

  // `printed` is the script's output.
  void expect_known_bytes(const std::string& printed) const {
    const Stacks stacks = live();
    std::map<std::string, double> truth;
    std::istringstream lines(printed.substr(printed.find("kept\n") + 5));
    for (std::string name; lines >> name;) lines >> truth[name];
    const double peak = truth.extract("peak").mapped();
    EXPECT_NEAR(static_cast<double>(stacks.total()) / peak, 1, 0.06) << stacks;
    for (const auto& [function, bytes] : truth) {
      EXPECT_NEAR(stacks.share(fmt::format(R"(memory.php [^;]*;{} )", function)), 100 * bytes / peak, 5)
          << function << stacks;
    }
  }

  PhpScratch scratch_;
  RacesAProcess racing_;
};

TEST_P(PhpMemory, LiveIsWhatTheLinesHoldAtThePeak) {
  const bool ordinary_user = GetParam().version >= "8.4" || !is_root();
  const Result result = record({"10", "wait", "freed_block=25", "freed_buffers=20", "freed_rows=10",
                                "text=25", "lines=15", "buffers=20", "objects=8", "strings=20"},
                               ordinary_user);
  ASSERT_EQ(result.status, 0) << result.out;
  EXPECT_THAT(result.err, HasSubstr("live is the heap at its peak"));
  expect_known_bytes(result.out);
  EXPECT_GT(live().share(marked_line("memory.php", "strings") + ";str_repeat$"), 12) << live();
  EXPECT_GT(Stacks(scratch_.profile(), {"--event", "alloc"}).count("freed_block"), 2 << 20);
}

class DebiansPhpMemory : public PhpMemory {};

TEST_P(DebiansPhpMemory, AScriptThatDiesOfItsLimitShowsWhatFilledIt) {
  const Result result = record({"10", "wait", "strings=15", "buffers=500"}, true, {"-dmemory_limit=12M"});
  EXPECT_EQ(result.status, 255);
  EXPECT_THAT(result.out, HasSubstr("Allowed memory size of 12582912 bytes exhausted"));
  const Stacks stacks = live();
  EXPECT_NEAR(static_cast<double>(stacks.total()) / (12 << 20), 1, 0.06) << stacks;
  EXPECT_THAT(stacks.lines().at(0).first, HasSubstr(";buffers "));
  EXPECT_NEAR(stacks.share(";strings "), 12.6, 5) << stacks;
}

TEST_P(DebiansPhpMemory, WhatCameBeforeTheRecordingIsOneRow) {
  record({"10", "buffers=50", "wait", "strings=20"}, true);
  const Stacks stacks = live();
  EXPECT_GT(stacks.share(R"(^\[not sampled: taken before the recording)"), 65) << stacks;
  EXPECT_GT(stacks.share(";strings "), 20) << stacks;
  EXPECT_EQ(stacks.count("buffers"), 0) << stacks;
}

TEST_P(DebiansPhpMemory, WithoutItsOwnAllocatorSaysSo) {
  const Result result = run_hotline(
      {"record", "--alloc", "--", GetParam().program(), "-n", "memory.php", "10", "strings", "think"},
      {.directory = scratch_.path(), .environment = {{"USE_ZEND_ALLOC", "0"}}});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("unset USE_ZEND_ALLOC"));
}

TEST_P(DebiansPhpMemory, AWorkerShowsItsLargestRequest) {
  if (!WebServer::are_unpacked())
    GTEST_SKIP() << "the servers are absent; scripts/unpack.sh test fetches them";
  const auto server = WebServer::fastcgi(scratch_, GetParam(), {});
  Child recorder(
      hotline_command({"record", "--alloc", "-o", scratch_.profile(), "-p", server.master().pid_text()}));
  recorder.wait_for("Ctrl-C ends it");
  server.ask("GET", "/memory?steps=1,lines");
  const std::string printed = server.ask("POST", "/memory?steps=4,buffers=70,strings=30");
  server.ask("GET", "/memory?steps=1,lines");
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.finish().status, 0);
  // The other worker has its own peak.
  const Stacks stacks(scratch_.profile(), {"--event", "live", "--task", "POST /memory"});
  const double peak = std::stod(printed.substr(printed.find("peak ") + 5));
  EXPECT_NEAR(static_cast<double>(stacks.total()) / peak, 0.95, 0.1) << stacks;
  EXPECT_NEAR(static_cast<double>(stacks.count(";buffers")) / (4 << 20), 0.7, 0.05) << stacks;
  EXPECT_NEAR(static_cast<double>(stacks.count(";strings")) / (4 << 20), 0.3, 0.05) << stacks;
}

std::vector<Php> with_thread_safe(std::vector<Php> versions) {
  if (std::getenv("HOTLINE_EVERY_PHP") == nullptr) versions.push_back(kThreadSafePhp);
  return versions;
}

INSTANTIATE_TEST_SUITE_P(, PhpAllocator, ::testing::ValuesIn(with_thread_safe(php_versions())),
                         php_test_name);
INSTANTIATE_TEST_SUITE_P(, PhpMemory, ::testing::ValuesIn(with_thread_safe(php_versions())), php_test_name);
INSTANTIATE_TEST_SUITE_P(, DebiansPhpMemory, ::testing::Values(Php{"8.2"}), php_test_name);

}  // namespace
}  // namespace hotline::testing
