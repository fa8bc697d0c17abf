// The one file that `./dev package` makes, copied alone.

#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.h"
#include "binary/elf_file.h"
#include "push/server/ingest_server.h"
#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr const char* kSplit = "tests/record/programs/split.c";

class Packed : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(build_path("packed/hotline")))
      GTEST_SKIP() << "it needs lld, the static libraries and a build without sanitizers";
    program = scratch.copy(build_path("packed/hotline"));
  }
  Result shell(const std::string& script) const {
    const Result result = run({"sh", "-ec", script}, options);
    EXPECT_EQ(result.status, 0) << script << '\n' << result.err;
    return result;
  }
  std::vector<fs::path> agent_folders() const {
    std::vector<fs::path> folders;
    for (const fs::path& entry : fs::directory_iterator(scratch.path())) {
      if (entry.filename().string().starts_with("hotline-")) folders.push_back(entry);
    }
    return folders;
  }

  const Scratch scratch;
  RunOptions options{.directory = scratch.path(), .environment = {{"TMPDIR", scratch.path()}}};
  std::string program;
};

// The scratch folder is the root. It has /proc, as any container has, and no other file of a system.
class PackedInEmptyRoot : public Packed {
 protected:
  void SetUp() override {
    if (!is_root()) GTEST_SKIP() << "needs root";
    Packed::SetUp();
    fs::create_directory(scratch.path("proc"));
  }
  Result inside(Arguments arguments, const std::string& uid = "0") const {
    arguments.insert(arguments.begin(), {"unshare", "--mount", "--root", scratch.path(), "--mount-proc",
                                         "--setuid", uid, "--setgid", uid, "/hotline"});
    return run(arguments, options);
  }
};

TEST_F(PackedInEmptyRoot, RecordsAndReportsNativeCode) {
  scratch.compile(kSplit, "split", {"-static"});
  for (const std::string uid : {"0", "65534"}) {
    const std::string file = uid + ".hotline";
    const Result recorded = inside({"record", "-o", file, "--", "/split", "0.4"}, uid);
    ASSERT_EQ(recorded.status, 0) << recorded.err;
    // Half, of about 400 samples for root and perhaps 100 for another user.
    EXPECT_GT(Stacks(scratch.path(file)).share("main;run;half"), 20);
    EXPECT_THAT(inside({"report", "--by", "line", file}, uid).out,
                HasSubstr(fmt::format("split.c:{}", line_of(kSplit, "50 percent"))));
  }
  EXPECT_EQ(inside({"view", "-o", "page.html", "0.hotline"}).status, 0);
  // Zydis is built apart for this file.
  EXPECT_THAT(inside({"annotate", "--asm", "run", "0.hotline"}).out, ContainsRegex(" (jnz|jne) "));
}

TEST_F(PackedInEmptyRoot, KnowsUnicodeWithoutItsTables) {
  scratch.write("stacks", "main;計算 3\nmain;cafe\u0301 2\n");
  const std::string expected = run_hotline({"report", "--by", "function", "stacks"}, options).out;
  ASSERT_THAT(expected, HasSubstr("計算"));
  for (const std::string encoding : {"UTF-8", "UTF-16", "UTF-32"}) {
    shell(fmt::format("mkdir {0}; iconv -f UTF-8 -t {0} stacks >{0}/stacks", encoding));
    const Result result = inside({"report", "--by", "function", encoding + "/stacks"});
    EXPECT_EQ(result.out.substr(0, result.out.find("hint")), expected.substr(0, expected.find("hint")));
  }
}

TEST_F(PackedInEmptyRoot, Pushes) {
  scratch.compile(kSplit, "split", {"-static"});
  const IngestServer server;
  const Result result = inside({"record", "-o", "/p.hotline", "--push", server.url(), "--", "/split", "0.1"});
  ASSERT_EQ(server.requests().size(), 1) << result.err;
  const Stacks pushed(scratch.write("pushed.pb.gz", server.requests()[0].body));
  EXPECT_GT(pushed.total(), 0);
  EXPECT_EQ(pushed.total(), Stacks(scratch.path("p.hotline")).total());
}

TEST_F(PackedInEmptyRoot, DownloadsOverTlsFromAServerThatItTrusts) {
  const auto split = ElfFile::open(scratch.compile(kSplit, "split"));
  const std::string main = fmt::format("{:#x}", raw(split->find_symbol("main")->address));
  shell(fmt::format(
      "mkdir -p buildid/{0} etc/ssl; objcopy --only-keep-debug split buildid/{0}/debuginfo; strip split -o "
      "bare\n"
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=symbols.test "
      "-keyout key.pem -out certificate.pem",
      split->build_id()));
  scratch.write("etc/hosts", "127.0.0.1 symbols.test\n");
  scratch.write("etc/nsswitch.conf", "hosts: mymachines [UNAVAIL=return] files\n");
  const Child server({"python3", source_path("tests/package/programs/tls_server.py")}, options);
  server.wait_for("\n");
  const auto name_of_main = [&](const std::string& cache) {
    options.environment = {{"DEBUGINFOD_URLS", server.out().substr(0, server.out().find('\n'))},
                           {"DEBUGINFOD_CACHE_PATH", cache},
                           {"SSL_CERT_FILE", ""},
                           {"no_proxy", "*"}};
    return inside({"symbolize", "-e", "bare", main}).out;
  };
  EXPECT_THAT(name_of_main("/first"), HasSubstr("??"));
  fs::copy_file(scratch.path("certificate.pem"), scratch.path("etc/ssl/cert.pem"));
  EXPECT_THAT(name_of_main("/second"), AllOf(HasSubstr("main"), HasSubstr("split.c")));
}

TEST_F(Packed, CountsWithAgentsThatOutlastIt) {
  if (find_program("php").empty() || find_program("java").empty()) GTEST_SKIP() << "needs PHP and Java";
  scratch.write("loop.php", "<?php for ($i = 0; $i < 1000; $i++);");
  shell("./hotline count -- sh -c 'php loop.php && java -version'");
  const Stacks counts(scratch.path("profile.hotline"));
  EXPECT_GT(counts.count("loop.php"), 2000);
  EXPECT_GT(counts.count("java.lang"), 2000);
  ASSERT_EQ(agent_folders().size(), 1);
  EXPECT_TRUE(fs::exists(agent_folders()[0] / "libhotline-jvm.so"));
}

TEST_F(Packed, MeasuresMalloc) {
  scratch.compile("tests/memory/programs/known_bytes.c", "known_bytes");
  shell("./hotline record --alloc -- ./known_bytes 10");
  EXPECT_GT(Stacks(scratch.path("profile.hotline"), {"--event", "live"}).share("leak$"), 90);
}

TEST_F(Packed, LeavesAFolderOfAgentsThatOthersMayChange) {
  const auto agents_in_use = [&] {
    return shell("./hotline count -- printenv JAVA_TOOL_OPTIONS || true").out;
  };
  const std::string first = agents_in_use();
  const fs::path lasting = agent_folders().at(0);
  if (!fs::exists(lasting / "libhotline-jvm.so")) GTEST_SKIP() << "the JVM's agent is not built";
  EXPECT_THAT(first, HasSubstr(lasting));
  fs::permissions(lasting, fs::perms::all);
  EXPECT_THAT(agents_in_use(), ContainsRegex("hotline-count-[^/]*/libhotline-jvm.so"));
}

TEST_F(Packed, AsksTheSystemAboutAnAccountOfADirectoryService) {
  if (!is_root()) GTEST_SKIP() << "needs root";
  scratch.write("getent", R"(#!/bin/sh
case "$*" in
  "passwd 54321") echo "an user:*:54321:500::/home/far:/bin/sh" ;;
  "initgroups -- an user") echo "an user         600 700" ;;
esac
)");
  const Result result = shell(R"(chmod +x getent; unshare --mount sh -ec 'mount --bind getent /usr/bin/getent
      SUDO_UID=54321 SUDO_GID=500 ./hotline record -- sh -c "printenv HOME; id -G"')");
  EXPECT_THAT(result.out, ::testing::StartsWith("/home/far\n500 600 700\n"));
}

TEST_F(Packed, HoldsTheLicencesOfItsLibraries) {
  const std::string files = shell("unzip -Z1 hotline 'licences/*'").out;
  for (const std::string library : {"glibc", "elfutils", "libbpf", "libiberty", "mbedtls", "curl", "zydis"})
    EXPECT_THAT(files, HasSubstr("licences/" + library + "="));
  EXPECT_THAT(shell("unzip -p hotline licences/LGPL-2.1").out,
              HasSubstr("GNU LESSER GENERAL PUBLIC LICENSE"));
}

}  // namespace
}  // namespace hotline::testing
