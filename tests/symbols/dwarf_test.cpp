#include <gmock/gmock.h>

#include <filesystem>

#include "binary/symbolizer.h"
#include "places.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

struct Build {
  std::string name;
  std::string compiler;
  Arguments flags;
  std::string afterwards;
};

class EveryBuild : public ::testing::TestWithParam<Build> {};

TEST_P(EveryBuild, GivesTheSameFunctionsAndLines) {
  const Scratch scratch;
  const Places places(scratch, GetParam().flags, GetParam().compiler);
  scratch.shell(GetParam().afterwards);
  const Result inlined = places.symbolize("inlined");
  EXPECT_EQ(inlined.out, Places::inlined_answer());
  EXPECT_EQ(inlined.err, "");
  EXPECT_EQ(inlined.status, 0);
  const std::string hidden = "(anonymous namespace)::hidden(short, int)";
  EXPECT_EQ(places.symbolize("hidden").out, Places::frame(hidden, "in hidden") + "\n");
  EXPECT_EQ(places.symbolize("cold").out, Places::frame(hidden, "in the cold part") + "\n");
  EXPECT_THAT(places.symbolize("extern-c").out, HasSubstr(Places::frame("plain_c", "in plain_c") + "main\n"));
  EXPECT_THAT(places.symbolize("lambda").out,
              HasSubstr(Places::frame("::operator()(int) const", "in the lambda")));
}

const std::string kDwz = "cp places twin; dwz -m shared.debug -M shared.debug places twin";

INSTANTIATE_TEST_SUITE_P(
    Dwarf, EveryBuild,
    ::testing::Values(
        Build{"gcc5", "g++", {"-gdwarf-5"}}, Build{"gcc4", "g++", {"-gdwarf-4"}},
        Build{"gcc2", "g++", {"-gdwarf-2"}}, Build{"gcc_dwarf64", "g++", {"-gdwarf64"}},
        Build{"gcc_lto", "g++", {"-flto"}},
        Build{"gcc_gold", "g++", {"-fuse-ld=gold", "-ffunction-sections", "-Wl,--gc-sections"}},
        Build{"gcc_zlib", "g++", {"-gz"}}, Build{"gcc_zdebug", "g++", {"-gz=zlib-gnu"}},
        Build{"gcc_zstd", "g++", {}, "objcopy --compress-debug-sections=zstd places"},
        Build{"gcc_without_aranges", "g++", {}, "objcopy -R .debug_aranges places"},
        Build{"gcc_split5", "g++", {"-gsplit-dwarf"}},
        Build{"gcc_split4", "g++", {"-gsplit-dwarf", "-gdwarf-4"}},
        Build{"gcc_package", "g++", {"-gsplit-dwarf", "-gdwarf-4"}, "dwp -o places.dwp *.dwo; rm *.dwo"},
        Build{"gcc_dwz", "g++", {}, kDwz}, Build{"gcc_dwz5", "g++", {}, kDwz + " --dwarf-5"},
        Build{"clang5_lld",
              "clang++",
              {"-gdwarf-5", "-fuse-ld=lld", "-ffunction-sections", "-Wl,--gc-sections"}},
        Build{"clang4", "clang++", {"-gdwarf-4"}},
        Build{"clang_split5", "clang++", {"-gsplit-dwarf", "-ffunction-sections"}},
        Build{"clang_split4", "clang++", {"-gsplit-dwarf", "-gdwarf-4"}}),
    [](const auto& info) { return info.param.name; });

TEST(Dwarf, DiscardedCodeNamesNothing) {
  const Scratch scratch;
  const Places places(scratch, {"-ffunction-sections", "-Wl,--gc-sections"});
  const std::string start = scratch.shell("nm places | awk '$3 == \"_start\" {printf $1}'");
  EXPECT_EQ(run_hotline({"symbolize", "-e", places.path(), start, "0x10"}).out,
            "_start\n??:0\n\n??\n??:0\n\n");
}

TEST(Dwarf, LambdasWithoutAMangledNameAreToldApartByLine) {
  const Scratch scratch;
  EXPECT_THAT(Places(scratch).symbolize("lambda").out,
              ContainsRegex(R"(^main::\{lambda at line [0-9]+\}::operator)"));
}

TEST(Dwarf, ParametersAreLeftOutWhereTheyWereNotRecorded) {
  const Scratch scratch;
  EXPECT_THAT(Places(scratch, {"-g1"}).symbolize("inlined").out,
              HasSubstr("\n" + Places::frame("hash", "in hash")));
}

// As Debian builds python3: the declarations' unit has a relative directory, and the code's an absolute one.
TEST(Dwarf, FunctionsFileIsSpelledAsItsLinesAfterLinkTimeOptimisation) {
  const Scratch scratch;
  const std::string source = std::filesystem::canonical(scratch.copy(source_path(kPlacesSource)));
  scratch.shell(
      "mkdir build; top=$(pwd -P); cd build; g++ -g -O2 -flto -ffile-prefix-map=$top=. -c ../places.cpp;"
      "g++ -g -O2 -flto places.o");
  ASSERT_THAT(scratch.shell("readelf -wi build/a.out"), ContainsRegex("DW_AT_comp_dir[^\n]*: \\./build\n"));
  const auto elf = ElfFile::open(scratch.path("build/a.out"));
  const SiteFrames frames = Symbolizer(elf).lookup(std::array{elf->find_symbol("main")->address})[0];
  ASSERT_FALSE(frames.empty());
  EXPECT_EQ(frames.back().function->file, source);
  EXPECT_EQ(frames.back().source_file(), source);
}

TEST(Dwarf, SplitFileOfAnotherBuildIsNotUsed) {
  const Scratch scratch;
  const Places places(scratch, {"-gsplit-dwarf"});
  const Places other(scratch, {"-gsplit-dwarf", "-Dprobe=changed"}, "g++", "other");
  scratch.shell("mv other*.dwo places*.dwo");
  const Result result = places.symbolize("inlined");
  EXPECT_EQ(result.out, Places::frame("ns::Table::find(int)", "in probe") + "\n");
  EXPECT_THAT(result.err, HasSubstr(".dwo is missing or from another build"));
}

TEST(Dwarf, SplitFileThatIsAFifoDoesNotBlock) {
  const Scratch scratch;
  const Places places(scratch, {"-gsplit-dwarf"});
  scratch.shell("name=$(echo *.dwo); rm $name; mkfifo $name places.dwp");
  EXPECT_THAT(places.symbolize("inlined").err, HasSubstr(".dwo is missing"));
}

TEST(Dwarf, MissingSupplementIsReported) {
  const Scratch scratch;
  const Places places(scratch);
  scratch.shell(kDwz + "; rm shared.debug");
  const Result result = places.symbolize("inlined");
  EXPECT_THAT(result.out, HasSubstr(Places::frame("ns::Table::find(int)", "in find")));
  EXPECT_THAT(result.err, HasSubstr("needs shared.debug, which is missing"));
}

TEST(Dwarf, NamesRustFunctionsInBothManglings) {
  if (find_program("rustc").empty()) GTEST_SKIP() << "rustc is not installed";
  const Scratch scratch;
  scratch.write("shapes.rs", "pub mod square {\n#[inline(never)] pub fn area(x: u32) -> u32 { x * x }\n}\n");
  for (const std::string mangling : {"", "-Csymbol-mangling-version=v0"}) {
    scratch.shell("rustc -g -O --crate-type lib --emit obj shapes.rs " + mangling + "; gcc -shared shapes.o");
    const std::string area = scratch.shell("nm a.out | awk '/area/ {printf $1}'");
    EXPECT_EQ(run_hotline({"symbolize", "-e", scratch.path("a.out"), area}).out,
              "shapes::square::area\n" + scratch.path("shapes.rs") + ":2\n\n");
  }
}

}  // namespace
}  // namespace hotline::testing
