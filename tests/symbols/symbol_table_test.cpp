#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <sstream>

#include "binary/demangle.h"
#include "binary/range_map.h"
#include "binary/symbolizer.h"
#include "places.h"

namespace hotline::testing {
namespace {

constexpr const char* kNeighbours = "tests/symbols/programs/neighbours.c";

std::string name_at(const std::string& path, ElfAddress address) {
  const SiteFrames frames = Symbolizer(ElfFile::open(path)).lookup(std::array{address})[0];
  return frames.empty() ? "" : frames.back().function->name;
}

TEST(Symbols, StrippedCodeNeverGetsANeighboursName) {
  const Scratch scratch;
  const std::string library =
      scratch.compile(kNeighbours, "lib.so", {"-g0", "-shared", "-fPIC", "-fno-toplevel-reorder"});
  const auto elf = ElfFile::open(library);
  const ElfAddress between = elf->find_symbol("between")->address;
  const ElfAddress unsized = elf->find_symbol("unsized")->address;
  EXPECT_EQ(name_at(library, between + 1), "between");
  EXPECT_EQ(name_at(library, unsized + 2), "unsized");
  scratch.shell("strip lib.so");
  EXPECT_EQ(name_at(library, between + 1), "");
  EXPECT_EQ(name_at(library, unsized + 2), "");
  EXPECT_EQ(name_at(library, elf->find_symbol("before")->address + 1), "before");
}

TEST(Symbols, MergedFunctionsBearEachOthersNames) {
  const Scratch scratch;
  for (const std::string debug : {"-g0", "-g"}) {
    const std::string program = scratch.compile(
        "tests/symbols/programs/twins.c", "twins",
        {debug, "-fno-inline", "-fno-ipa-icf", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"});
    const auto elf = ElfFile::open(program);
    EXPECT_THAT(name_at(program, elf->find_symbol("beta")->address),
                ::testing::AnyOf("alpha [or beta]", "beta [or alpha]"));
    EXPECT_EQ(name_at(program, elf->find_symbol("single")->address), "single");
  }
}

TEST(Symbols, PiecesAreNamedAsTheirFunction) {
  const Scratch scratch;
  const Places places(scratch, {"-g0"});
  ASSERT_THAT(scratch.shell("nm places"), ::testing::ContainsRegex("hidden.*\\.cold"));
  EXPECT_EQ(places.symbolize("cold").out, "(anonymous namespace)::hidden(short, int)\n??:0\n\n");
}

TEST(Symbols, PltEntriesAreNamedInEveryLayout) {
  const Scratch scratch;
  for (const std::string layout : {"-fuse-ld=bfd", "-fuse-ld=lld", "-Wl,-z,now", "-Wl,-z,ibtplt"}) {
    const std::string library = scratch.compile(kNeighbours, "lib.so", {"-s", "-shared", "-fPIC", layout});
    std::istringstream lines(scratch.shell("objdump -d lib.so | sed -n 's/ <\\([a-z_]*@plt\\)>:/ \\1/p'"));
    size_t count = 0;
    for (std::string address, name; lines >> address >> name; ++count) {
      EXPECT_EQ(name_at(library, ElfAddress{std::stoull(address, nullptr, 16) + 2}), name) << layout;
    }
    EXPECT_EQ(count, 2) << layout;  // puts and __cxa_finalize.
  }
}

TEST(Demangle, GivesNamesAsWritten) {
  EXPECT_EQ(demangle("_ZN2ns5Table4findEi.isra.0.cold"), "ns::Table::find(int)");
  EXPECT_EQ(demangle("_Z3maxIiET_S0_S0_"), "max<int>(int, int)");
  EXPECT_EQ(demangle("_Z4nameB5cxx11v"), "name()");
  EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE.llvm.1234"), "core::fmt::write");
  EXPECT_EQ(demangle("_RNvNtCs1234_6shapes6square4area"), "shapes::square::area");
  EXPECT_EQ(demangle("parse.constprop.12.part.3"), "parse");
  EXPECT_EQ(demangle("__solver_MOD_step.part.0"), "solver::step");
  EXPECT_EQ(demangle("memcpy@@GLIBC_2.14"), "memcpy");
  EXPECT_EQ(demangle("main.part"), "main.part");
  EXPECT_EQ(demangle("_Znonsense"), "_Znonsense");
}

TEST(Demangle, NameThatExplodesStaysMangled) {
  // Each parameter is a template of the previous one, twice.
  std::string name = "_Z1f1AIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    name += std::string("S_IS") + previous + "_S" + previous + "_E";
  }
  EXPECT_EQ(demangle(name.substr(0, 20)), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
  EXPECT_EQ(demangle(name), name);
}

TEST(RangeMap, AgreesWithASearchOfAllRanges) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<uint8_t, uint8_t>>& bounds) {
    std::vector<RangeMap::Range> ranges;
    ranges.reserve(bounds.size());
    for (const auto& [start, end] : bounds)
      ranges.push_back({start, end, static_cast<uint32_t>(ranges.size())});
    const RangeMap map(ranges);
    for (uint64_t address = 0; address <= 256; ++address) {
      int64_t expected = -1;
      for (const auto& range : ranges) {
        if (range.start <= address && address < range.end) expected = range.index;
      }
      const auto found = map.find(address);
      RC_ASSERT((found ? int64_t{*found} : -1) == expected);
    }
  }));
}

}  // namespace
}  // namespace hotline::testing
