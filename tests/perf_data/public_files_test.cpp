#include <gmock/gmock.h>

#include <sstream>

#include "formats/open.h"
#include "support/run.h"
#include "support/shared_data.h"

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
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto& row : shared_table("perf-data/expected.tsv")) {
    const std::string file = shared_data("perf-data/" + row.at(0));
    const auto& [count, module, module_count] = std::tie(row.at(2), row.at(3), row.at(4));
    SCOPED_TRACE(file);
    const auto [events, dumped] = read_dump(file);
    EXPECT_EQ(dumped, std::stol(count));

    int64_t total = 0;
    std::map<std::string, int64_t> by_module;
    for (const std::string& event : std::set(events.begin(), events.end())) {
      const auto [profile, damage] = open_profiles({file}, {event + "=samples"});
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
}

}  // namespace
}  // namespace hotline::testing
