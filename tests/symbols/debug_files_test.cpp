#include <gmock/gmock.h>

#include "binary/symbolizer.h"
#include "places.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSeparate =
    "objcopy --only-keep-debug places places.debug; objcopy -S --add-gnu-debuglink=places.debug places";
constexpr const char* kUnnamed = "??\n??:0\n\n";

TEST(DebugFiles, AreFoundByDebugLinkBesideTheRealFile) {
  const Scratch scratch;
  const Places places(scratch);
  scratch.shell(kSeparate);
  EXPECT_EQ(places.symbolize("inlined").out, Places::inlined_answer());
  scratch.shell("mkdir .debug elsewhere; mv places.debug .debug; ln -s ../places elsewhere/link");
  EXPECT_EQ(run_hotline({"symbolize", "-e", scratch.path("elsewhere/link"), places.address("inlined")}).out,
            Places::inlined_answer());
}

TEST(DebugFiles, OfAnotherBuildAreNotUsed) {
  for (const std::string build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    const Scratch scratch;
    const Places places(scratch, {build_id});
    const Places other(scratch, {build_id, "-Dprobe=changed"}, "g++", "other");
    scratch.shell(kSeparate);
    EXPECT_EQ(places.symbolize("inlined").out, Places::inlined_answer());
    scratch.shell("objcopy --only-keep-debug other places.debug");
    const Result result = places.symbolize("inlined");
    EXPECT_EQ(result.out, kUnnamed);
    EXPECT_THAT(result.err, HasSubstr("places.debug is from another build of"));
  }
}

TEST(DebugFiles, ThatAreFifosDoNotBlock) {
  const Scratch scratch;
  const Places places(scratch);
  scratch.shell(std::string(kSeparate) + "; rm places.debug; mkfifo places.debug");
  EXPECT_EQ(places.symbolize("inlined").out, kUnnamed);
}

TEST(DebugFiles, AreOpenedOnlyThroughTheOpener) {
  const Scratch scratch;
  const Places places(scratch);
  scratch.shell(kSeparate);
  const auto elf = ElfFile::open(places.path());
  const std::array address = {ElfAddress{std::stoull(places.address("inlined"), nullptr, 16)}};
  EXPECT_TRUE(Symbolizer(elf, [](const std::string&) { return std::nullopt; }).lookup(address)[0].empty());

  const std::string by_id =
      "/usr/lib/debug/.build-id/" + elf->build_id().substr(0, 2) + "/" + elf->build_id().substr(2) + ".debug";
  Symbolizer inside_root(elf, [&](const std::string& path) {
    return path == by_id ? std::optional(MappedFile::open(scratch.path("places.debug"))) : std::nullopt;
  });
  const SiteFrames frames = inside_root.lookup(address)[0];
  ASSERT_EQ(frames.size(), 3);
  EXPECT_TRUE(frames[0].inlined && frames[1].inlined && !frames[2].inlined);
  EXPECT_EQ(frames[2].function->name, "ns::Table::find(int)");
}

TEST(DebugFiles, OfDebiansLibcAreFoundByBuildId) {
  const auto libc = ElfFile::open("/lib/x86_64-linux-gnu/libc.so.6");
  if (!find_debug_file(*libc)) GTEST_SKIP() << "libc6-dbg is not installed";
  const SiteFrames frames = Symbolizer(libc).lookup(std::array{libc->find_export("qsort")->address})[0];
  ASSERT_FALSE(frames.empty());
  EXPECT_EQ(frames.back().function->name, "qsort");
  EXPECT_THAT(frames.back().source_file(), ::testing::StartsWith("stdlib/"));
  EXPECT_GT(frames.back().line, 0);
}

TEST(DebugFiles, MiniDebugInfoNamesFunctions) {
  const Scratch scratch;
  const Places places(scratch);
  scratch.shell(
      "objcopy --only-keep-debug places mini; strip -g mini; xz mini;"
      "objcopy -S --add-section .gnu_debugdata=mini.xz places");
  EXPECT_EQ(places.symbolize("inlined").out, "ns::Table::find(int)\n??:0\n\n");
}

TEST(DebugFiles, ComeFromDebuginfodOnlyWhenAsked) {
  const Scratch scratch;
  const Places places(scratch);
  const std::string folder = "buildid/" + ElfFile::open(places.path())->build_id();
  scratch.shell("mkdir -p " + folder + "; objcopy --only-keep-debug places " + folder +
                "/debuginfo; strip places");
  const Child server({"python3", "-um", "http.server", "--bind", "127.0.0.1", "0"},
                     {.directory = scratch.path()});
  server.wait_for("/) ...");
  const std::string banner = server.out();
  const size_t start = banner.find("http://");
  const auto with_urls = [&](const std::string& urls) {
    return places.symbolize("inlined", {.environment = {{"DEBUGINFOD_URLS", urls},
                                                        {"DEBUGINFOD_CACHE_PATH", scratch.path("cache")},
                                                        {"no_proxy", "*"}}});
  };
  EXPECT_EQ(with_urls("").out, kUnnamed);
  EXPECT_EQ(server.err(), "");
  EXPECT_EQ(with_urls(banner.substr(start, banner.find(')') - start)).out, Places::inlined_answer());
}

TEST(DebugFiles, BinaryOverwrittenInPlaceNamesNothingMore) {
  const Scratch scratch;
  const Places places(scratch);
  scratch.shell("truncate -s 4M places");  // Large enough to be mapped rather than copied.
  Symbolizer symbolizer(ElfFile::open(places.path()));
  const std::array address = {ElfAddress{std::stoull(places.address("inlined"), nullptr, 16)}};
  EXPECT_EQ(symbolizer.lookup(address)[0].size(), 3);
  scratch.shell("cat /bin/sh > places");
  EXPECT_TRUE(symbolizer.lookup(address)[0].empty());
  EXPECT_THAT(symbolizer.notes(), ::testing::ElementsAre(HasSubstr("was overwritten while in use")));
}

}  // namespace
}  // namespace hotline::testing
