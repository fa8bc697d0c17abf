#include "count/only.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/filtered_re2.h>

#include <algorithm>

namespace hotline::count {

Only::Only(const std::vector<std::string>& patterns) : texts_(patterns) {
  for (const std::string& text : patterns) patterns_.emplace_back(text, "--only");
}

bool Only::selects(const std::string& name) const {
  return texts_.empty() || std::ranges::count(texts_, name) > 0 ||
         std::ranges::any_of(patterns_, [&](const Pattern& pattern) { return pattern.found_in(name); });
}

std::string Only::hints() const {
  constexpr int kShortestPiece = 2;
  if (texts_.empty()) return "";
  re2::FilteredRE2 filter(kShortestPiece);
  int id = 0;
  for (const std::string& text : texts_) filter.Add(text, RE2::Quiet, &id);
  std::vector<std::string> required;
  filter.Compile(&required);
  std::vector<int> needing_none;
  filter.AllPotentials({}, &needing_none);
  if (!needing_none.empty()) return "";
  for (const std::string& text : texts_) required.push_back(absl::AsciiStrToLower(text));

  std::string lines;
  for (const std::string& text : required) {
    // The JVM's agent has the parts of a list of parameters, but not its punctuation.
    const std::vector<std::string> pieces = absl::StrSplit(text, absl::ByAnyChar("(), []\n"));
    lines += std::ranges::max(pieces, {}, &std::string::size) + "\n";
  }
  return lines;
}

}  // namespace hotline::count
