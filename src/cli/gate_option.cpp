#include "cli/gate_option.h"

#include <cmath>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"

namespace hotline {

void GateOption::add_to(Command& command) {
  command.option("--fail-above", "PERCENT", most_percent_,
                 "Exit with 3 if the filtered total grew by more than this");
}

void GateOption::judge(const Profile& before, const Profile& after, const Totals& totals) {
  if (!most_percent_) return;
  if (!std::isfinite(*most_percent_)) fail_usage("--fail-above takes a percentage, such as 2");
  verdict_ = apply_gate(before, after, totals, *most_percent_);
}

int GateOption::conclude(int status) const {
  if (status != kSuccess) return status;
  std::fflush(stdout);
  for (const std::string& message : verdict_.messages) say(message);
  if (verdict_.kind == Verdict::Kind::passed) return kSuccess;
  return verdict_.kind == Verdict::Kind::exceeded ? kLimitExceeded : kFailure;
}

}  // namespace hotline
