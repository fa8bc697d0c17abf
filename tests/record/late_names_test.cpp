// Samples reach the file whatever their names wait for.

#include <csignal>
#include <filesystem>

#include "binary/elf_file.h"
#include "record/ways.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

class SlowServer : public Recording {
 protected:
  void start_server(const std::string& mode) {
    const std::string id = ElfFile::open(stripped)->build_id();
    scratch.shell("objcopy --only-keep-debug split " + id + "; strip split");
    server.emplace(Arguments{"python3", source_path("tests/record/programs/debug_server.py"), mode, id},
                   options);
    server->wait_for("\n");
    options.environment = {{"DEBUGINFOD_URLS", server->out().substr(0, server->out().find('\n'))},
                           {"DEBUGINFOD_CACHE_PATH", scratch.path("cache")},
                           {"no_proxy", "*"}};
  }
  static bool has_samples(const std::string& path, const std::string& pattern) {
    return std::filesystem::exists(path) && Stacks(path).count(pattern) > 0;
  }

  static constexpr const char* kUnnamed = R"(\[unknown: split)";
  const std::string stripped = program("split");
  RunOptions options = run_options();
  std::optional<Child> server;
};

TEST_F(SlowServer, SamplesAreWrittenDuringADownloadAndTheirNamesFollow) {
  start_server("slow");
  Child recorder(record_command({"--", stripped, "60"}), options);
  ASSERT_TRUE(eventually([&] { return has_samples(file(), kUnnamed); }));
  scratch.write("hurry", "");
  ASSERT_TRUE(eventually([&] { return has_samples(file(), "main;run;half"); }));
  recorder.signal(SIGTERM);
  recorder.finish();
  EXPECT_EQ(Stacks(file()).count(kUnnamed), 0);
}

TEST_F(SlowServer, RotatedFilesAreWrittenMeanwhileAndAllGetTheirNames) {
  start_server("slow");
  Child recorder(record_command({"--rotate", "1s", "--", stripped, "60"}), options);
  ASSERT_TRUE(eventually([&] {
    return std::ranges::count_if(scratch.recordings(),
                                 [](const auto& path) { return has_samples(path, kUnnamed); }) >= 2;
  }));
  scratch.write("hurry", "");
  recorder.signal(SIGTERM);
  recorder.finish();
  for (const std::string& path : scratch.recordings()) {
    EXPECT_EQ(Stacks(path).count(kUnnamed), 0) << path;
    EXPECT_THAT(run_hotline({"dump", "-q", path}).out, ::testing::EndsWith("\nend\n"));
  }
}

TEST_F(SlowServer, CtrlCCancelsOnlyTheDownload) {
  start_server("slow");
  Child recorder(record_command({"--", stripped, "0.2"}), options);
  recorder.wait_for("downloading debug information for split");
  recorder.signal(SIGINT);
  const Result result = recorder.finish();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("was cancelled"));
  EXPECT_GT(Stacks(file()).share(kUnnamed), 90);

  // Nor does the cache remember it as missing.
  Child reader(hotline_command({"symbolize", "-e", stripped, "0x1100"}), options);
  reader.wait_for("downloading debug information for split");
  reader.signal(SIGINT);
  EXPECT_THAT(reader.finish().out, HasSubstr("??:0"));
}

TEST_F(SlowServer, ASilentOneIsAskedOnce) {
  start_server("silent");
  std::filesystem::rename(program("awkward_stacks", {"-s"}), scratch.path("other"));
  const Result result = run(record_command({"--", "sh", "-c", "./split 0.1; ./other signal 0.1"}), options);
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("the debuginfod servers did not answer"));
  EXPECT_THAT(server->out(), ::testing::MatchesRegex("http[^\n]*\nasked\n"));
  EXPECT_GT(Stacks(file()).count(kUnnamed), 0);
  EXPECT_GT(Stacks(file()).count(R"(\[unknown: other)"), 0);
}

}  // namespace
}  // namespace hotline::testing
