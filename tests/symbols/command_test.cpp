#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "binary/symbolizer.h"
#include "places.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

void expect_one_message(const Result& result, const std::string& text, int status = 1) {
  EXPECT_EQ(result.status, status);
  EXPECT_THAT(result.err, HasSubstr(text));
  EXPECT_EQ(std::count(result.err.begin(), result.err.end(), '\n'), 1) << result.err;
}

class Symbolize : public ::testing::Test {
 protected:
  size_t offset_of(const std::string& section) const {
    const auto elf = ElfFile::open(places_.path());
    return elf->section(section)->bytes.data() - elf->file().bytes().data();
  }

  const Scratch scratch_;
  const Places places_{scratch_};
};

TEST_F(Symbolize, ReadsAddressesAsPeopleSaveThem) {
  const std::string& address = places_.address("inlined");
  const Result result =
      run_hotline({"symbolize", "-e", places_.path()}, {.input = "\xef\xbb\xbf"
                                                                 "0x" +
                                                                 address + "\r\n\r\n  " + address});
  EXPECT_EQ(result.out, Places::inlined_answer() + Places::inlined_answer());
  EXPECT_EQ(result.status, 0);
}

TEST_F(Symbolize, AnswersBeforeItsInputEnds) {
  const Child child({"sh", "-c", R"((echo "$2"; sleep 100) | "$0" symbolize -e "$1")", hotline_command({})[0],
                     places_.path(), places_.address("inlined")});
  child.wait_for(Places::inlined_answer());
  EXPECT_EQ(child.out(), Places::inlined_answer());
}

TEST_F(Symbolize, RefusesWhatIsNoAddress) {
  expect_one_message(run_hotline({"symbolize", "-e", places_.path(), "main"}), "'main' is not an address", 2);
  const Result result =
      run_hotline({"symbolize", "-e", places_.path()}, {.input = "main\n" + places_.address("inlined")});
  expect_one_message(result, "'main' is not an address");
  EXPECT_EQ(result.out, "??\n??:0\n\n" + Places::inlined_answer());
}

TEST_F(Symbolize, RefusesACutFile) {
  const std::string whole = scratch_.read("places");
  for (const size_t size : {size_t{20}, size_t{100}, whole.size() / 2, whole.size() - 1}) {
    scratch_.write("places", whole.substr(0, size));
    expect_one_message(places_.symbolize("inlined"), "is cut short or damaged");
  }
}

TEST_F(Symbolize, FallsBackOnSymbolsAfterDamagedDwarf) {
  scratch_.write("places", scratch_.read("places").replace(offset_of(".debug_info") + 4, 2, "\xff\xff"));
  const Result result = places_.symbolize("inlined");
  expect_one_message(result, "is damaged (the unit at offset 0 has version 65535)");
  EXPECT_EQ(result.out, "ns::Table::find(int)\n??:0\n\n");
}

TEST_F(Symbolize, RefusesADecompressionBomb) {
  scratch_.shell("objcopy --compress-debug-sections places");
  constexpr size_t kFifthByteOfSize = 12;
  scratch_.write("places",
                 scratch_.read("places").replace(offset_of(".debug_info") + kFifthByteOfSize, 1, "\x02"));
  expect_one_message(places_.symbolize("inlined"), ".debug_info claims to expand");
}

TEST_F(Symbolize, DamageAnywhereCostsNamesAndNothingElse) {
  const std::string whole = scratch_.read("places");
  const size_t start = offset_of(".debug_aranges");
  std::vector<ElfAddress> addresses;
  for (uint64_t address = 0x1000; address < 0x1400; address += 16) addresses.push_back(ElfAddress{address});
  std::mt19937 random(1);
  int noticed = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    for (int i = 0; i < 8; ++i)
      bytes[start + random() % (whole.size() - start)] = static_cast<char>(random());
    Symbolizer symbolizer(std::make_shared<ElfFile>(MappedFile::from_bytes(bytes), "damaged"));
    ASSERT_EQ(symbolizer.lookup(addresses).size(), addresses.size());
    noticed += symbolizer.found_damage() ? 1 : 0;
  }
  EXPECT_GT(noticed, 100);
}

}  // namespace
}  // namespace hotline::testing
