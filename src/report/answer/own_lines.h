#pragma once

#include "report/analysis.h"
#include "report/text/row_table.h"

namespace hotline {

// The rows of Key::own, without their totals. Lines come first, and then activities and "[libraries]".
struct OwnLines {
  explicit OwnLines(const Analysis& analysis);

  std::vector<Row> rows;
  size_t count = 0;  // Of lines.
};

// Whether it is too small a part to get a row of its own in an answer.
bool is_light(const Analysis& analysis, int64_t weight);

std::string own_table(const Analysis& analysis, const OwnLines& lines, SourceFinder& sources,
                      const Terminal& terminal, Room room);

}  // namespace hotline
