#pragma once

#include "report/aggregate/rows.h"
#include "report/filter.h"
#include "report/gate.h"
#include "report/text/terminal.h"

namespace hotline {

struct DiffOptions {
  Key key = Key::function;
  bool json = false;
  bool all = false;
};

struct Diff {
  std::string text;
  Totals totals;
};

Diff diff_profiles(const Selection& before, const Selection& after, const DiffOptions& options,
                   Terminal terminal);

}  // namespace hotline
