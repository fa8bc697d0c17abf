#pragma once

#include <optional>

#include "report/aggregate/rows.h"
#include "report/filter.h"
#include "report/gate.h"
#include "report/text/terminal.h"

namespace hotline {

struct DiffOptions {
  std::optional<Key> key;  // Without one, own lines and then own functions; or functions, in JSON.
  bool by_total = false;
  std::optional<uint32_t> rows;
  // The work that each run did, by which its figures are divided.
  std::optional<std::pair<double, double>> per;
  bool json = false;
  bool markdown = false;
  bool all = false;
};

struct Diff {
  std::string text;
  Totals totals;
};

Diff diff_profiles(const Selection& before, const Selection& after, const DiffOptions& options,
                   Terminal terminal);

}  // namespace hotline
