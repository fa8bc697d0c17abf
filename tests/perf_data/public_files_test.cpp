#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "formats/open.h"
#include "support/paths.h"
#include "support/run.h"

namespace hotline::testing {
namespace {

// The names of the events, and how many of the records are samples.
std::pair<std::vector<std::string>, int64_t> read_dump(const std::string& path) {
  const Result dump = run_hotline({"dump", path});
  EXPECT_EQ(dump.status, 0) << dump.err;
  std::vector<std::string> events;
  int64_t samples = 0;
  std::istringstream lines(dump.out);
  constexpr std::string_view kEvent = "event name=\"";
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kEvent))
      events.push_back(line.substr(kEvent.size(), line.rfind('"') - kEvent.size()));
    samples += line.starts_with("sample ") ? 1 : 0;
  }
  return {events, samples};
}

TEST(PublicPerfData, GivesTheSamplesAndModulesThatPerfDoes) {
  const std::string folder = source_path("../shared/data/perf-data/");
  std::ifstream table(folder + "expected.tsv");
  if (!table) GTEST_SKIP() << folder << " is absent";
  std::string row;
  std::getline(table, row);
  int rows = 0;
  for (; std::getline(table, row); ++rows) {
    std::istringstream cells(row);
    std::string file, mode, count, module, module_count;
    for (std::string* cell : {&file, &mode, &count, &module, &module_count}) std::getline(cells, *cell, '\t');
    SCOPED_TRACE(file);
    const auto [events, dumped] = read_dump(folder + file);
    EXPECT_EQ(dumped, std::stol(count));

    int64_t total = 0;
    std::map<std::string, int64_t> by_module;
    for (const std::string& event : std::set(events.begin(), events.end())) {
      const auto [profile, damage] = open_profiles({folder + file}, {event});
      EXPECT_EQ(damage, "");
      for (const Sample& sample : profile.samples) {
        total += sample.weight;
        by_module[profile[profile[profile[profile[sample.stack].location].module].path]] += sample.weight;
      }
    }
    EXPECT_EQ(total, std::stol(count));
    if (module == "-") continue;
    EXPECT_EQ(by_module[module.substr(0, module.find(" (tie)"))], std::stol(module_count));
  }
  EXPECT_GT(rows, 0);
}

}  // namespace
}  // namespace hotline::testing
