#include "report/gate.h"

#include <fmt/core.h>

#include "profile/recording.h"

namespace hotline {

Verdict apply_gate(const Profile& /*before*/, const Profile& after, const Totals& totals,
                   double most_percent) {
  // A part of a run has a smaller total than the whole, and would pass any limit.
  for (const std::string& note : after.notes) {
    if (note.starts_with(kLacksItsEnd) || note.starts_with(kLinesSkipped)) {
      return {Verdict::Kind::refused,
              {fmt::format("cannot apply --fail-above to the new profile: {}; make it again", note)}};
    }
  }
  const auto base = static_cast<long double>(totals.before);
  if ((totals.after - base) * 100 <= most_percent * base) return {};
  return {Verdict::Kind::exceeded,
          {fmt::format("the total grew by more than {}%: {}", most_percent, totals.text)}};
}

}  // namespace hotline
