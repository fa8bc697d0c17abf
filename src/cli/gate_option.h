#pragma once

#include <optional>

#include "cli/command_line.h"
#include "report/gate.h"

namespace hotline {

// `diff --fail-above`. Without that option it does nothing.
class GateOption {
 public:
  void add_to(Command& command);
  void judge(const Profile& before, const Profile& after, const Totals& totals);
  // Says the verdict. Gives the command's exit status, where `status` is that of reading the files.
  int conclude(int status) const;

 private:
  std::optional<double> most_percent_;
  Verdict verdict_;
};

}  // namespace hotline
