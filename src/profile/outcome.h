#pragma once

#include <string_view>

#include "profile/profile.h"

namespace hotline {

// Among the settings of a count: how many JVMs and PHPs it counted. A merged profile has one for each part.
inline constexpr std::string_view kRuntimesCounted = "runtimes counted";

// Does nothing if `facts` have that one.
void add_fact(std::vector<Outcome::Fact>& facts, Outcome::Fact fact);

// For a file that holds only a part of what was measured: tells the reader in a note, and the gate.
void note_incomplete(Profile& profile, std::string why);

// The whole has every part's facts, and the worst end that any knows: of rotated parts, only the last does.
void merge_outcome(Outcome& whole, const Outcome& part);

}  // namespace hotline
