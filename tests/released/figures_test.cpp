// A recording of a released Hotline gives the same figures for ever. A release made each
// recordings/NAME.hotline, of the tests' own workloads, and printed the figures in NAME.txt: under each line
// "# OPTIONS", the totals of `report --json OPTIONS`, and then each row's self, total, name and line. Never
// write those files anew. Version 0.3.0 made python, ruby, go and alloc, and 0.2.0 the rest.

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/files.h"
#include "support/arguments.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

std::string figures_of(const std::string& recording, const Arguments& options) {
  const Result result = run_hotline(Arguments{"report", recording, "--json"} + options);
  EXPECT_EQ(result.status, 0) << result.err;
  const auto report = nlohmann::json::parse(result.out);
  std::multiset<std::string> rows;
  for (const auto& row : report["rows"]) {
    rows.insert(fmt::format("{} {} {}{}\n", row["self"].dump(), row["total"].dump(),
                            row["name"].get<std::string>(),
                            row.contains("line") ? ":" + row["line"].dump() : ""));
  }
  return fmt::format("{} {}, {} complete, {} lost\n{}", report["total"].dump(),
                     report["unit"].get<std::string>(), report["complete"].dump(), report["lost"].dump(),
                     fmt::join(rows, ""));
}

using Released = ::testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, Released,
                         ::testing::Values("native", "wall", "java", "php", "erlang", "node", "count",
                                           "python", "ruby", "go", "alloc"),
                         [](const auto& info) { return info.param; });

TEST_P(Released, GivesTheFiguresThatItGaveThen) {
  const std::string stem = source_path("tests/released/recordings/" + GetParam());
  const std::vector<std::string> sections =
      absl::StrSplit("\n" + read_file(stem + ".txt").value(), "\n# ", absl::SkipEmpty());
  ASSERT_GE(sections.size(), 3);
  for (const std::string& section : sections) {
    const std::string options = section.substr(0, section.find('\n'));
    const std::string figures = section.substr(options.size() + 1) + (section.ends_with('\n') ? "" : "\n");
    EXPECT_EQ(figures_of(stem + ".hotline", absl::StrSplit(options, ' ')), figures) << options;
  }
}

}  // namespace
}  // namespace hotline::testing
