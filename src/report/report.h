#pragma once

#include <optional>

#include "formats/common/text_output.h"
#include "report/aggregate/rows.h"
#include "report/filter.h"
#include "report/text/terminal.h"

namespace hotline {

struct ReportOptions {
  std::optional<Key> key;  // Without one, the first answer.
  bool by_total = false;
  std::optional<uint32_t> rows;
  bool tree = false;
  std::optional<std::string> callers;
  bool json = false;
  bool all = false;  // Every row, and nothing shortened.
  std::vector<std::string> source_trees;

  bool is_answer() const { return !key && !json && !tree && !callers && !by_total; }
  // Throws a UsageError if they do not go together.
  void check() const;
};

void write_report(const Selection& selection, const ReportOptions& options, Terminal terminal,
                  const TextSink& sink);

}  // namespace hotline
