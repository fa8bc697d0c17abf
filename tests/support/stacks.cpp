#include "support/stacks.h"

#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"

namespace hotline::testing {

Stacks::Stacks(const std::string& profile, const Arguments& options) {
  Arguments command{"export", profile, "--format", "folded"};
  command.insert(command.end(), options.begin(), options.end());
  const Result result = run_hotline(command);
  if (result.status != 0) fail("cannot export {}: {}", profile, result.err);
  std::istringstream text(result.out);
  for (std::string line; std::getline(text, line);) {
    const size_t space = line.rfind(' ');
    // Interrupts are the rest of the machine's doing, and a busy one puts them beneath any frame.
    static const RE2 interrupt(R"(;asm_(sysvec_|common_interrupt)[^;]*(;[^;\[]+)*)");
    std::string stack = line.substr(0, space);
    RE2::Replace(&stack, interrupt, "");
    lines_.emplace_back(std::move(stack), std::stoll(line.substr(space + 1)));
  }
  std::stable_sort(lines_.begin(), lines_.end(), [](auto& a, auto& b) { return a.second > b.second; });
}

int64_t Stacks::total() const {
  int64_t sum = 0;
  for (const auto& line : lines_) sum += line.second;
  return sum;
}

Stacks Stacks::matching(const std::string& pattern) const {
  const RE2 expression(pattern);
  if (!expression.ok()) fail("bad pattern {}", pattern);
  Stacks found;
  for (const auto& line : lines_) {
    if (RE2::PartialMatch(line.first, expression)) found.lines_.push_back(line);
  }
  return found;
}

int64_t Stacks::count(const std::string& pattern) const { return matching(pattern).total(); }

double Stacks::share(const std::string& pattern) const {
  return 100 * static_cast<double>(count(pattern)) / static_cast<double>(total());
}

std::ostream& operator<<(std::ostream& out, const Stacks& stacks) {
  out << stacks.total() << " in all\n";
  for (size_t i = 0; i < std::min<size_t>(stacks.lines().size(), 20); ++i) {
    out << stacks.lines()[i].second << ' ' << stacks.lines()[i].first.substr(0, 1500) << '\n';
  }
  return out;
}

}  // namespace hotline::testing
