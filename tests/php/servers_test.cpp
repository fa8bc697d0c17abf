#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <set>

#include "process/procfs.h"
#include "profile/recording.h"
#include "support/paths.h"
#include "support/stacks.h"
#include "web_server.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

#define SKIP_WITHOUT_SERVERS()    \
  if (!WebServer::are_unpacked()) \
  GTEST_SKIP() << "the servers are absent; scripts/unpack.sh test fetches them"

// Attaches to the master, and records while `requests` runs.
void record_requests(const PhpScratch& scratch, const WebServer& server, const PhpRun& how,
                     const std::function<void(const Child& recorder)>& requests) {
  Child recorder(
      hotline_command(Arguments{"record", "-o", scratch.profile(), "-p", server.master().pid_text()} +
                      how.record_options),
      {.ordinary_user = how.ordinary_user});
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(scratch.profile()); })) << recorder.err();
  requests(recorder);
  recorder.signal(SIGINT);
  const Result result = recorder.finish();
  ASSERT_EQ(result.status, 0) << result.err;
}

// Each page's task has that page's names, and never the other's.
void expect_pages_apart(const PhpScratch& scratch, const std::string& prefix = "/wiki/") {
  for (const auto& [task, own, other] :
       {std::tuple("GET " + prefix + "a", "a", "b"), {"POST " + prefix + "b", "b", "a"}}) {
    SCOPED_TRACE(task);
    const Stacks stacks(scratch.profile(), {"--task", task, "--by", "line"});
    ASSERT_GT(stacks.total(), 40) << run_hotline({"report", scratch.profile(), "--by", "task"}).out;
    EXPECT_EQ(stacks.count(fmt::format("(age|show|sum)_{}", other)), 0) << stacks;
    const Stacks in_page = stacks.matching("sum_|show_|unknown: PHP");
    EXPECT_GE(
        in_page.share(fmt::format(
            R"(^index.php [^;]*;page_{0}.php [^;]*;Page_{0}::show_{0} [^;]*;[^;]*\{{closure[^;]*;sum_{0} [^;]*page_{0}.php:{1}\))",
            own, line_of("tests/php/programs/page.php", "// sum"))),
        90)
        << stacks;
    EXPECT_GT(in_page.total(), stacks.total() / 4) << stacks;
  }
  EXPECT_THAT(run_hotline({"dump", scratch.profile()}).out, Not(HasSubstr("hunter2")));
}

void ask_both_pages(const WebServer& server, const std::string& prefix = "/wiki/") {
  // More requests than the first workers live for.
  for (int i = 0; i < 150; ++i) {
    server.ask("GET", prefix + "a?password=hunter2");
    server.ask("POST", prefix + "b");
  }
}

// Each request for a page takes 100,000 remainders.
void expect_counts_of_requests(const PhpScratch& scratch, const Result& count, int requests) {
  EXPECT_THAT(count.err, Not(HasSubstr("Not counted")));
  for (const char* function : {"sum_a", "sum_b"}) {
    EXPECT_THAT(run_hotline({"report", scratch.profile(), "--only", function, "--by", "opcode"}).out,
                ::testing::ContainsRegex(fmt::format(" {} +ZEND_MOD", requests * 100'000)));
  }
}

class PhpServers : public EachPhp {
 protected:
  PhpScratch scratch_;
};

TEST_P(PhpServers, NamesStayRightWhenEachRequestFreesItsFunctions) {
  SKIP_WITHOUT_SERVERS();
  const auto server = WebServer::fastcgi(scratch_, GetParam(), {"-d", "opcache.enable=0"});
  record_requests(scratch_, server, {}, [&](const Child&) { ask_both_pages(server); });
  expect_pages_apart(scratch_);
}

TEST_P(PhpServers, NamesStayRightWhenOpcacheRestarts) {
  SKIP_WITHOUT_SERVERS();
  const auto server = WebServer::fastcgi(scratch_, GetParam(), GetParam().with_opcache());
  int restarts = 0;
  const auto restart_opcache = [&] {
    server.ask("GET", "/reset");
    const std::string count = std::to_string(++restarts);
    ASSERT_TRUE(eventually([&] { return server.ask("GET", "/restarts") == count; }));
  };
  // Optimised, a page's requests take only 50 ms.
  record_requests(scratch_, server, {.record_options = {"-F", "3000"}}, [&](const Child&) {
    // Each page is the first to be compiled after a restart, and so takes the other's addresses.
    restart_opcache();
    for (int i = 0; i < 150; ++i) server.ask("GET", "/wiki/a?password=hunter2");
    restart_opcache();
    for (int i = 0; i < 150; ++i) server.ask("POST", "/wiki/b");
  });
  expect_pages_apart(scratch_);
}

INSTANTIATE_TEST_SUITE_P(Php, PhpServers, ::testing::ValuesIn(php_versions()), php_test_name);

TEST(PhpFpm, AnOrdinaryUserGetsEveryWorker) {
  SKIP_WITHOUT_SERVERS();
  const PhpScratch scratch;
  const auto server = WebServer::fastcgi(scratch, {"8.2"}, {}, true);
  record_requests(scratch, server, {.record_options = {"-F", "999"}, .ordinary_user = true},
                  [&](const Child&) { ask_both_pages(server); });
  expect_pages_apart(scratch);
}

TEST(PhpFpm, RequestsAreGroupedWithoutTheirSecretsAndToldApart) {
  SKIP_WITHOUT_SERVERS();
  const PhpScratch scratch;
  const auto server = WebServer::fastcgi(scratch, {"8.2"}, {});
  constexpr size_t kRequests = 8;
  record_requests(scratch, server, {}, [&](const Child&) {
    server.ask("GET", "/wait");  // Until ptrace has taken over, a sample has no task.
    for (size_t i = 0; i < kRequests; ++i) server.ask("GET", fmt::format("/reset/9f86d081884c7d6{}/wait", i));
  });
  const Profile profile = read_recording(as_bytes(scratch.read("profile.hotline"))).profile;
  std::set<std::pair<ThreadId, StringId>> requests;
  for (const Sample& sample : profile.samples) {
    if (profile[sample.task] == "GET /reset/:id/wait" && sample.label != StringId::none)
      requests.emplace(sample.thread, sample.label);
  }
  EXPECT_EQ(requests.size(), kRequests);
  EXPECT_THAT(run_hotline({"dump", scratch.profile()}).out, Not(HasSubstr("9f86d081")));
}

TEST(PhpFpm, OpcacheNamesTheSamplesOfWorkersThatAreGone) {
  SKIP_WITHOUT_SERVERS();
  if (!is_root()) GTEST_SKIP() << "needs root";
  const PhpScratch scratch;
  const Php php{"8.2"};
  const auto server = WebServer::fastcgi(scratch, php, php.with_opcache());
  const auto master = static_cast<uint32_t>(server.master().pid());
  ASSERT_TRUE(eventually([&] { return list_family({master}).size() == 3; }));
  record_requests(scratch, server, {.record_options = {"-F", "4000"}}, [&](const Child& recorder) {
    recorder.signal(SIGSTOP);
    for (int i = 0; i < 50; ++i) server.ask("GET", "/wiki/a");
    for (const uint32_t worker : list_family({master})) {
      if (worker == master) continue;
      kill(static_cast<pid_t>(worker), SIGKILL);
      EXPECT_TRUE(eventually([&] { return kill(static_cast<pid_t>(worker), 0) != 0; }));
    }
    recorder.signal(SIGCONT);
  });
  const Stacks stacks = Stacks(scratch.profile()).matching("sum_|unknown: PHP");
  EXPECT_GE(stacks.total(), 10);
  EXPECT_GE(stacks.share("^index.php;page_a.php;Page_a::show_a;.*;sum_a"), 90) << stacks;
}

TEST(PhpFpm, EveryWorkerIsCountedExactly) {
  SKIP_WITHOUT_SERVERS();
  const Php php{"8.2"};
  for (const Arguments& options : {Arguments{}, php.with_opcache()}) {
    const PhpScratch scratch;
    const auto server = WebServer::fastcgi(scratch, php, options, false,
                                           hotline_command({"count", "-o", scratch.profile(), "--"}));
    ask_both_pages(server);
    server.master().signal(SIGTERM);
    expect_counts_of_requests(scratch, server.master().finish(), 150);
  }
}

TEST(PhpApache, TheModuleIsProfiledLikeFpm) {
  SKIP_WITHOUT_SERVERS();
  const PhpScratch scratch;
  const auto server = WebServer::apache(scratch, {"8.2"});
  record_requests(scratch, server, {}, [&](const Child&) { ask_both_pages(server, "/index.php/"); });
  expect_pages_apart(scratch, "/index.php/");
}

class PhpThreads : public EachPhp {
 protected:
  static constexpr int kRequests = 80;  // For each page.

  // Two threads for each page.
  Arguments linked_server(bool with_opcache, Arguments flags = {}) const {
    const std::string folder = runtime_path("php-" + GetParam().version) + "/lib";
    flags = flags +
            Arguments{"-O0", "-D_GNU_SOURCE", "-L" + folder, "-Wl,--no-as-needed,-rpath," + folder, "-lphp"};
    for (const char* part : {"", "/main", "/Zend", "/TSRM"})
      flags.push_back("-I" + runtime_path("php-" + kThreadSafePhp.version) + "/include/php" + part);
    const std::string settings = fmt::format(
        "zend_extension={}/opcache.so\nopcache.file_update_protection=0\nopcache.protect_memory=1\n", folder);
    const Arguments pages{"GET", "/wiki/a?password=hunter2", "POST", "/wiki/b"};
    return Arguments{scratch_.compile("tests/php/programs/threads.c", "threads", flags),
                     with_opcache ? settings : "", std::to_string(kRequests / 2)} +
           pages + pages;
  }

  static void ask_at_once(const WebServer& server) {
    const auto ask = [&](const char* method, const char* uri) {
      for (int i = 0; i < kRequests / 2; ++i) server.ask(method, uri);
    };
    std::vector<std::future<void>> clients;
    for (int i = 0; i < 2; ++i) {
      clients.push_back(std::async(std::launch::async, ask, "GET", "/index.php/a?password=hunter2"));
      clients.push_back(std::async(std::launch::async, ask, "POST", "/index.php/b"));
    }
    for (auto& client : clients) client.get();
  }

  const PhpScratch scratch_;
  const Arguments count_ = hotline_command({"count", "-o", scratch_.profile(), "--"});
};

TEST_P(PhpThreads, EachHasItsOwnFramesAndRequests) {
  for (const auto& [with_opcache, ordinary_user] : {std::pair(false, true), {true, false}}) {
    const Result result = record_gated(scratch_, {"record", "-F", "2999", "-o", scratch_.profile()},
                                       linked_server(with_opcache),
                                       {.directory = scratch_.path(), .ordinary_user = ordinary_user});
    ASSERT_EQ(result.status, 0) << result.err;
    expect_pages_apart(scratch_);
    const Profile profile = read_recording(as_bytes(scratch_.read("profile.hotline"))).profile;
    std::map<ThreadId, std::set<StringId>> tasks;
    std::map<StringId, std::set<ThreadId>> requests;
    for (const Sample& sample : profile.samples) {
      if (sample.task != StringId::none) tasks[sample.thread].insert(sample.task);
      if (sample.label != StringId::none) requests[sample.label].insert(sample.thread);
    }
    using ::testing::_, ::testing::Each, ::testing::Pair, ::testing::SizeIs;
    EXPECT_THAT(tasks, ::testing::AllOf(SizeIs(4), Each(Pair(_, SizeIs(1)))));
    EXPECT_THAT(requests, ::testing::AllOf(SizeIs(::testing::Gt(4)), SizeIs(::testing::Le(2 * kRequests)),
                                           Each(Pair(_, SizeIs(1)))));
  }
}

// A command line's functions last, but not those of its other threads, whose addresses are used again.
TEST_P(PhpThreads, OnTheCommandLineNoneTakesAnothersNames) {
  const Result result =
      record_gated(scratch_, {"record", "-F", "2999", "-o", scratch_.profile()},
                   linked_server(false, {"-DSAPI_NAME=\"cli\""}), {.directory = scratch_.path()});
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks stacks = Stacks(scratch_.profile()).matching("sum_");
  EXPECT_GT(stacks.count("page_a.php;Page_a::show_a;.*;sum_a"), 40) << stacks;
  EXPECT_EQ(stacks.count(R"(_a\b.*_b\b|_b\b.*_a\b)"), 0) << stacks;
}

TEST_P(PhpThreads, EachIsCountedExactly) {
  for (const bool with_opcache : {false, true}) {
    const Result result =
        run(count_ + linked_server(with_opcache),
            {.directory = scratch_.path(), .environment = {{"XDG_CACHE_HOME", scratch_.path()}}});
    EXPECT_EQ(result.status, 0) << result.err;
    expect_counts_of_requests(scratch_, result, kRequests);
    const Profile profile = read_recording(as_bytes(scratch_.read("profile.hotline"))).profile;
    EXPECT_EQ(profile.threads.size(), 1 + 4);
    EXPECT_EQ(profile.processes.size(), 1 + 1);
  }
}

TEST_P(PhpThreads, ApachesWorkerIsProfiled) {
  const auto server = WebServer::apache(scratch_, GetParam());
  record_requests(scratch_, server, {.record_options = {"-F", "2999"}},
                  [&](const Child&) { ask_at_once(server); });
  expect_pages_apart(scratch_, "/index.php/");
}

// If it starts as root, it has become another user before its threads start.
TEST_P(PhpThreads, ApachesWorkerIsCountedExactly) {
  const auto server = WebServer::apache(scratch_, GetParam(), count_);
  ask_at_once(server);
  server.master().signal(SIGTERM);
  expect_counts_of_requests(scratch_, server.master().finish(), kRequests);
}

INSTANTIATE_TEST_SUITE_P(Php, PhpThreads, ::testing::Values(kThreadSafePhp, kCallVmPhp), php_test_name);

class PhpWallTime : public ::testing::TestWithParam<bool> {};

TEST_P(PhpWallTime, ARequestWaitsOnASocket) {
  SKIP_WITHOUT_SERVERS();
  const bool ordinary_user = GetParam();
  if (!ordinary_user && !is_root()) GTEST_SKIP() << "needs root";
  const PhpScratch scratch;
  const auto server = WebServer::fastcgi(scratch, {"8.2"}, {}, ordinary_user);
  constexpr int kRequests = 15;
  constexpr double kSecondsComputing = 0.025 * kRequests;
  double seconds_waiting = 0;
  record_requests(scratch, server,
                  {.record_options = {"--wall", "-F", "999"}, .ordinary_user = ordinary_user},
                  [&](const Child&) {
                    for (int i = 0; i < kRequests; ++i)
                      seconds_waiting += std::stod(server.ask("GET", "/wait"));
                  });
  // Time spent waiting for a core depends on the machine's load, and is left out on both sides.
  const Stacks waiting(scratch.profile(), {"--task", "GET /wait", "--by", "line", "--state", "waiting"});
  const Stacks running(scratch.profile(), {"--task", "GET /wait", "--state", "running"});
  const double in_fread =
      waiting.count("^index.php [^;]*;ask_backend [^;]*" + marked_line("index.php", "wait") + ";fread");
  const double computing = running.count("^index.php;compute");
  EXPECT_NEAR(100 * in_fread / (in_fread + computing),
              100 * seconds_waiting / (seconds_waiting + kSecondsComputing), 5)
      << waiting << running;
}

INSTANTIATE_TEST_SUITE_P(Php, PhpWallTime, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "ordinary_user" : "root"; });

}  // namespace
}  // namespace hotline::testing
