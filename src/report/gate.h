#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

// The gate of `diff --fail-above`.

namespace hotline {

// What the gate compares: the filtered totals of two profiles, on one scale.
struct Totals {
  int64_t before = 0;
  int64_t after = 0;
  std::string text;       // As the difference's first line words them.
  double work_ratio = 1;  // What the new run did, as a part of what the old did.
};

struct Verdict {
  enum class Kind { passed, exceeded, refused };
  Kind kind{};
  std::vector<std::string> messages;
};

// Refuses to judge where a smaller total could have another cause than less work.
Verdict apply_gate(const Profile& before, const Profile& after, const Totals& totals, double most_percent);

}  // namespace hotline
