#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/files.h"
#include "runtimes/jitmap/jitdump.h"
#include "runtimes/jitmap/perf_map.h"
#include "support/bytes_of.h"
#include "support/shared_data.h"

namespace hotline::jitmap {
namespace {

using testing::bytes_of;

std::string dump_header(uint32_t padding = 0) { return bytes_of(0x4a695444, 1, 40, 62, padding, 7, 0L, 0L); }

std::string dump_record(uint32_t type, const std::string& body) {
  return bytes_of(type, static_cast<uint32_t>(16 + body.size()), 5L) + body;
}

std::string load_record(Address address, uint64_t size, const std::string& name) {
  return dump_record(0, bytes_of(7, 7, address, address, size, address) + name + std::string(size + 1, '\0'));
}

std::string line_entry(Address address, uint32_t line, const std::string& file) {
  return bytes_of(address, line, 0) + file + '\0';
}

std::string name_at(CodeLog& log, Address address) {
  const auto& found = log.table().at(address, 100);
  return found.empty() ? "" : found[0]->code->name;
}

TEST(PerfMap, PublicFilesGiveTheirExpectedEntries) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto& row : testing::shared_table("perf-map/expected.tsv")) {
    const auto& [file, entries, address, name] = std::tie(row.at(0), row.at(2), row.at(3), row.at(4));
    PerfMap map;
    map.append(as_bytes(read_file(testing::shared_data("perf-map/" + file)).value()), {});
    map.finish({});
    EXPECT_EQ(map.table().all().size(), std::stoul(entries));
    EXPECT_EQ(name_at(map, std::stoull(address, nullptr, 16)), name);
  }
}

TEST(PerfMap, ReadsWhatRuntimesAndEditorsWrite) {
  PerfMap map;
  map.append(as_bytes("\xef\xbb\xbf"
                      "0x0000100 0x10  int Lib::F(int) é\r\n\nface it\n200 10 unfinis"),
             {});
  EXPECT_EQ(name_at(map, 0x10f), "int Lib::F(int) é");
  EXPECT_EQ(name_at(map, 0x110), "");
  EXPECT_EQ(name_at(map, 0x200), "");
  map.append(as_bytes("hed\n"), {});
  EXPECT_EQ(name_at(map, 0x200), "unfinished");
  EXPECT_THROW(map.append(as_bytes(std::string(PerfMap::kLongestLine + 1, 'x')), {}), Error);
}

TEST(CodeTable, AgreesWithASearchOfAllEntries) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<uint8_t, uint8_t>>& ranges, uint8_t time) {
    CodeTable table;
    for (size_t i = 0; i < ranges.size(); ++i) {
      table.add({ranges[i].first, ranges[i].second, {i, i}, std::make_shared<Code>(Code{std::to_string(i)})});
    }
    for (Address address = 0; address < 512; address += 3) {
      std::string expected;
      for (size_t i = 0; i < ranges.size() && i <= time; ++i) {
        if (address - ranges[i].first < ranges[i].second) expected = std::to_string(i);
      }
      const auto& found = table.at(address, time);
      RC_ASSERT((found.empty() ? "" : found[0]->code->name) == expected);
    }
  }));
}

TEST(CodeTable, PastItsBudgetItGivesTheRightNameOrNone) {
  EXPECT_TRUE(
      rc::check([](const std::vector<std::pair<uint8_t, uint8_t>>& ranges, uint8_t time, uint8_t vagueness) {
        CodeTable whole;
        CodeTable bounded;
        bounded.set_budget(6000);
        for (size_t i = 0; i < ranges.size(); ++i) {
          const LogEntry logged{ranges[i].first,
                                ranges[i].second % 64U,
                                {i, i + vagueness % 3},
                                std::make_shared<Code>(Code{std::to_string(i)})};
          whole.add(logged);
          bounded.add(logged);
          RC_ASSERT(bounded.all().size() < 20U);
        }
        const auto codes_at = [&](CodeTable& table, Address address) {
          std::vector<std::string> names;
          for (const LogEntry* each : table.at(address, time % 100)) names.push_back(each->code->name);
          return names;
        };
        const bool has_forgotten = bounded.all().size() < whole.all().size();
        for (Address address = 0; address < 320; ++address) {
          const auto names = codes_at(bounded, address);
          RC_ASSERT((has_forgotten && names.empty()) || names == codes_at(whole, address));
        }
      }));
}

TEST(CodeTable, CodeThatRanOutlivesAnyAmountOfOtherCode) {
  PerfMap map;
  map.table().set_budget(100'000);
  map.append(as_bytes("10 10 hot\n"), {0, 0});
  ASSERT_EQ(name_at(map, 0x10), "hot");
  for (int i = 1; i <= 10'000; ++i) map.append(as_bytes(fmt::format("{:x} 10 cold{}\n", i << 8, i)), {1, 1});
  EXPECT_LT(map.table().all().size(), 300);
  EXPECT_EQ(name_at(map, 0x10), "hot");
  EXPECT_EQ(name_at(map, 10'000 << 8), "cold10000");
  EXPECT_EQ(name_at(map, 1 << 8), "");
}

TEST(JitDump, ReadsTheSameInPiecesOfAnySize) {
  EXPECT_TRUE(rc::check([](const std::vector<uint8_t>& sizes, uint8_t piece) {
    std::string bytes = dump_header();
    for (size_t i = 0; i < sizes.size(); ++i)
      bytes += load_record(i << 12, sizes[i] + 1, std::to_string(i)) + dump_record(9, "new");
    JitDump dump(true);
    for (size_t at = 0; at < bytes.size(); at += piece + 1)
      dump.append(as_bytes(bytes.substr(at, piece + 1)), {});
    RC_ASSERT(!dump.is_cut());
    for (size_t i = 0; i < sizes.size(); ++i)
      RC_ASSERT(name_at(dump, (i << 12) + sizes[i]) == std::to_string(i));
  }));
}

TEST(JitDump, CodeIsNamedBeforeAllItsBytesHaveCome) {
  JitDump dump(true);
  dump.append(as_bytes(dump_header() + load_record(0x1000, 0x800, "hot").substr(0, 100)), {});
  EXPECT_TRUE(dump.is_cut());
  EXPECT_EQ(name_at(dump, 0x17ff), "hot");
}

TEST(JitDump, DamageKeepsWhatPrecedesIt) {
  JitDump dump(true);
  EXPECT_THROW(
      dump.append(as_bytes(dump_header() + load_record(0x1000, 8, "kept") + std::string(16, '\0')), {}),
      Error);
  EXPECT_EQ(name_at(dump, 0x1000), "kept");
}

TEST(JitDump, RepairsTheLinesOfNode20) {
  const std::string freed("\xa9\xb3\0\0\0\0\0\0\xfe\xdf\x15\xb5[q\xaf\0", 16);
  const std::string lines = bytes_of(0x1000L, 4L) + line_entry(0x1040, 1, freed + "in.js") +
                            line_entry(0x1050, 90, freed + "other.js") +
                            line_entry(0x1060, 3, freed + "in.js") + line_entry(0x1070, 4, freed + "in.js");
  JitDump dump(true);
  dump.append(as_bytes(dump_header(0xdeadbeef) + dump_record(2, lines) +
                       load_record(0x1000, 0x100, "JS:*f /srv/some app/main.js:1:2")),
              {});
  EXPECT_EQ(dump.line_bias(), 0x40);
  const Code& code = *dump.table().all().at(0).code;
  std::vector<std::string> places;
  places.reserve(code.lines.size());
  for (const Code::Line& line : code.lines)
    places.push_back(code.files[line.file] + ":" + std::to_string(line.line));
  EXPECT_THAT(places, ::testing::ElementsAre("/srv/some app/main.js:1", ":0", "/srv/some app/main.js:3",
                                             "/srv/some app/main.js:4"));
}

TEST(JitDump, AnEsModuleHasAPath) {
  const std::string url = "file:///srv/d%C3%AFr%20x/100%.mjs?v=2";
  JitDump dump(true);
  dump.append(as_bytes(dump_header() + dump_record(2, bytes_of(0x1000L, 1L) + line_entry(0x1000, 1, url)) +
                       load_record(0x1000, 0x100, "JS:*f " + url + ":1:2")),
              {});
  EXPECT_THAT(dump.table().all().at(0).code->files, ::testing::ElementsAre("/srv/dïr x/100%.mjs"));
}

}  // namespace
}  // namespace hotline::jitmap
