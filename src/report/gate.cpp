#include "report/gate.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "profile/outcome.h"

namespace hotline {
namespace {

using Messages = std::vector<std::string>;
using End = Outcome::End;

constexpr uint32_t kTimedOut = 124;  // The status that timeout(1) gives.
constexpr size_t kMostListed = 5;

std::string listed(const Messages& items) {
  if (items.empty()) return "none";
  const size_t shown = std::min(items.size(), kMostListed);
  return fmt::format("{}{}", fmt::join(items.begin(), items.begin() + shown, ", "),
                     shown < items.size() ? fmt::format(" and {} more", items.size() - shown) : "");
}

std::string end_text(const Outcome& outcome) {
  return fmt::format("{} {}", outcome.end == End::exited ? "status" : "signal", outcome.code);
}

bool succeeded(const Outcome& outcome) { return outcome.end == End::exited && outcome.code == 0; }

// Ctrl-C and SIGTERM are how a server's run ends when its work is done.
bool crashed_or_timed_out(const Outcome& outcome) {
  if (outcome.end == End::exited) return outcome.code == kTimedOut;
  return outcome.end == End::signalled && outcome.code != SIGINT && outcome.code != SIGTERM;
}

void find_gaps(std::string_view side, const Outcome& outcome, Messages& doubts) {
  std::map<std::string, Messages> by_reason;
  for (const auto& [what, why] : outcome.uncounted) by_reason[why].push_back(what);
  for (const auto& [why, whats] : by_reason) {
    doubts.push_back(fmt::format("the {} run is incomplete: {}{}", side, why,
                                 whats.front().empty() ? "" : " (" + listed(whats) + ")"));
  }
}

void compare_ends(const Profile& before, const Profile& after, Messages& doubts) {
  const Outcome& old_run = before.outcome;
  const Outcome& new_run = after.outcome;
  if (new_run.end == End::unknown) {
    if (old_run.end == End::unknown && after.header.capture != "count") return;
    doubts.emplace_back("the new profile does not say how its command ended; make it again, to its end");
  } else if (old_run.end == End::unknown ? !succeeded(new_run) : crashed_or_timed_out(new_run)) {
    doubts.push_back(fmt::format("the new run ended with {}", end_text(new_run)));
  } else if (old_run.end != End::unknown && end_text(old_run) != end_text(new_run)) {
    doubts.push_back(
        fmt::format("the old run ended with {}, and the new with {}", end_text(old_run), end_text(new_run)));
  }
}

uint64_t runtimes_counted(const Outcome& outcome) {
  uint64_t sum = 0;
  for (const auto& [name, value] : outcome.settings) {
    if (uint32_t count = 0; name == kRuntimesCounted && absl::SimpleAtoi(value, &count)) sum += count;
  }
  return sum;
}

void compare_settings(const Outcome& old_run, const Outcome& new_run, Messages& doubts) {
  std::map<std::string, std::array<std::set<std::string>, 2>> values;
  for (const auto& [name, value] : old_run.settings) values[name][0].insert(value);
  for (const auto& [name, value] : new_run.settings) values[name][1].insert(value);
  values.erase(std::string(kRuntimesCounted));
  for (const auto& [name, sides] : values) {
    if (sides[0] == sides[1]) continue;
    Messages gone;
    Messages come;
    std::ranges::set_difference(sides[0], sides[1], std::back_inserter(gone));
    std::ranges::set_difference(sides[1], sides[0], std::back_inserter(come));
    doubts.push_back(fmt::format("the runs differ in {}: {} → {}", name, listed(gone), listed(come)));
  }
}

Messages doubts_about_runs(const Profile& before, const Profile& after, double work_ratio) {
  Messages doubts;
  find_gaps("new", after.outcome, doubts);
  compare_ends(before, after, doubts);
  // Also the last guard against a runtime that nobody saw start without its agent.
  const uint64_t old_runtimes = runtimes_counted(before.outcome);
  if (const uint64_t new_runtimes = runtimes_counted(after.outcome);
      doubts.empty() &&
      static_cast<double>(new_runtimes) < static_cast<double>(old_runtimes) * std::min(work_ratio, 1.0)) {
    doubts.push_back(
        fmt::format("the old run counted {} runtimes, and the new only {}", old_runtimes, new_runtimes));
  }
  // A run that broke off differs in much else, and none of that is the cause.
  if (doubts.empty() && before.outcome.end != End::unknown)
    compare_settings(before.outcome, after.outcome, doubts);
  return doubts;
}

// What the samples that were lost may have weighed.
long double lost_weight(const Profile& profile) {
  long double lost = 0;
  for (const Loss& loss : profile.losses) lost += loss.count;
  if (lost == 0 || profile.header.unit == "samples" || profile.samples.empty()) return lost;
  long double kept = 0;
  for (const Sample& sample : profile.samples) kept += sample.weight;
  return lost * kept / profile.samples.size();
}

// What a verdict does not cover.
Messages caveats(const Profile& before, const Profile& after) {
  Messages said;
  find_gaps("old", before.outcome, said);
  if (after.outcome.end != End::unknown && before.outcome.end == End::unknown) {
    said.emplace_back(
        "the old profile does not say how its run ended or what its settings were; make it again");
  } else if (after.outcome.end != End::unknown && !succeeded(after.outcome)) {
    said.push_back(fmt::format("both runs ended with {}", end_text(after.outcome)));
  }
  if (after.header.unit == "bytecodes") {
    said.emplace_back("work inside built-in functions and native methods is not counted");
  }
  return said;
}

}  // namespace

Verdict apply_gate(const Profile& before, const Profile& after, const Totals& totals, double most_percent) {
  const auto base = static_cast<long double>(totals.before);
  const auto exceeds = [&](long double total) { return (total - base) * 100 > most_percent * base; };
  const bool exceeded = exceeds(totals.after);

  Messages doubts = doubts_about_runs(before, after, totals.work_ratio);
  // A part of the old run can only make the growth look larger.
  if (exceeded) find_gaps("old", before.outcome, doubts);
  if (!exceeded && exceeds(totals.after + lost_weight(after))) {
    doubts.emplace_back("the new run lost enough samples to hide that much growth; record at a lower rate");
  }
  if (!doubts.empty()) {
    for (std::string& doubt : doubts) doubt.insert(0, "cannot apply --fail-above: ");
    return {Verdict::Kind::refused, doubts};
  }
  Verdict verdict{exceeded ? Verdict::Kind::exceeded : Verdict::Kind::passed, caveats(before, after)};
  if (exceeded)
    verdict.messages.push_back(fmt::format("the total grew by more than {}%: {}", most_percent, totals.text));
  return verdict;
}

}  // namespace hotline
