#include "profile/outcome.h"

#include <algorithm>

namespace hotline {

void add_fact(std::vector<Outcome::Fact>& facts, Outcome::Fact fact) {
  if (std::ranges::find(facts, fact) == facts.end()) facts.push_back(std::move(fact));
}

void note_incomplete(Profile& profile, std::string why) {
  profile.notes.push_back(why);
  add_fact(profile.outcome.uncounted, {.value = std::move(why)});
}

void merge_outcome(Outcome& whole, const Outcome& part) {
  if (std::pair(part.end, part.code) > std::pair(whole.end, whole.code)) {
    whole.end = part.end;
    whole.code = part.code;
  }
  for (const Outcome::Fact& fact : part.uncounted) add_fact(whole.uncounted, fact);
  for (const Outcome::Fact& fact : part.settings) {
    if (fact.name == kRuntimesCounted) {
      whole.settings.push_back(fact);
    } else {
      add_fact(whole.settings, fact);
    }
  }
}

}  // namespace hotline
