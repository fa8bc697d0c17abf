#pragma once

#include "report/aggregate/rows.h"
#include "report/filter.h"
#include "report/text/terminal.h"

namespace hotline {

struct DiffOptions {
  Key key = Key::function;
  bool json = false;
  bool all = false;
  std::optional<double> fail_above;  // In percent.
};

struct Diff {
  std::string text;
  std::string excess;  // How the total passed DiffOptions::fail_above; empty if it did not.
};

Diff diff_profiles(const Selection& before, const Selection& after, const DiffOptions& options,
                   Terminal terminal);

}  // namespace hotline
