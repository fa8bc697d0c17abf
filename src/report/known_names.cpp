#include "report/known_names.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "report/aggregate/rows.h"
#include "report/text/terminal.h"

namespace hotline {

std::string some_names(std::vector<std::string> names, const std::string& wanted) {
  constexpr size_t kMostNames = 4;
  constexpr size_t kLongestName = 50;
  constexpr size_t kRun = 3;
  const std::string lower = absl::AsciiStrToLower(wanted.substr(0, kLongestName));
  std::vector<std::pair<size_t, size_t>> ranks;  // The runs of letters that a name lacks, and its index.
  for (const std::string& name : names) {
    const std::string other = absl::AsciiStrToLower(name);
    size_t runs = 0;
    size_t lacking = 0;
    for (; runs + kRun <= lower.size(); ++runs)
      lacking += other.find(lower.substr(runs, kRun)) == std::string::npos;
    ranks.emplace_back(lacking * 3 > runs * 2 ? runs : lacking, ranks.size());
  }
  std::ranges::sort(ranks);
  std::vector<std::string> chosen;
  for (const auto& rank : ranks) {
    const std::string name = "'" + shorten(names[rank.second], kLongestName, Cut::middle) + "'";
    if (name != "''" && std::ranges::count(chosen, name) == 0) chosen.push_back(name);
    if (chosen.size() == kMostNames) break;
  }
  return chosen.empty() ? "none" : fmt::to_string(fmt::join(chosen, ", "));
}

std::string some_function_names(const Profile& profile, const std::string& wanted) {
  std::vector<std::string> names;
  for (Row& row : aggregate(profile, Key::function)) {
    if (!row.name.starts_with('[') && profile[row.function].runtime != RuntimeKind::kernel) {
      names.push_back(std::move(row.name));
    }
  }
  return some_names(std::move(names), wanted);
}

}  // namespace hotline
