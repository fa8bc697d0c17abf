#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <sstream>

#include "profile/profile.h"
#include "support/stacks.h"

namespace hotline::testing {

// By the name of each thread that waited for a lock: "LOCK held by THREAD", with "?" for an unknown one.
inline std::map<std::string, std::set<std::string>> lock_waits(const Profile& profile) {
  std::map<std::string, std::set<std::string>> waits;
  for (const Sample& sample : profile.samples) {
    if (sample.label == StringId::none || sample.weight == 0) continue;
    const std::string holder = sample.owner == ThreadId::none ? "?" : profile[profile[sample.owner].name];
    waits[profile[profile[sample.thread].name]].insert(profile[sample.label] + " held by " + holder);
  }
  return waits;
}

// `output` is that of sections.c or Sections.java. A thread that waits for a CPU counts that as waiting for
// its lock, and on a busy machine that is much, so the brief section need only be there.
inline void expect_sections_as_measured(const std::string& recording, const std::string& output) {
  double for_audits = 0;
  double in_all = 0;
  std::istringstream(output) >> for_audits >> in_all;
  const Stacks holders(recording, {"--holders"});
  const auto seconds = [&](const std::string& pattern) {
    return static_cast<double>(holders.count(pattern)) / 999;
  };
  EXPECT_NEAR(seconds(R"(\baudit\b)"), for_audits, 0.15 * in_all) << holders;
  EXPECT_GT(seconds(R"(\bpost\b)"), 0) << holders;
}

}  // namespace hotline::testing
