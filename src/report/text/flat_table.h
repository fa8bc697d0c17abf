#pragma once

#include "report/analysis.h"
#include "report/text/row_table.h"

namespace hotline {

struct FlatOptions {
  Key key{};
  bool by_total = false;
};

// The rows of a key, in the order asked for.
std::vector<Row> flat_rows(const Analysis& analysis, const FlatOptions& options);

// The table of `hotline report --by KEY`. Under Key::own a line on what is own follows it, and a profile
// without own code gets its functions.
std::string render_flat(const Analysis& analysis, FlatOptions options, SourceFinder& sources,
                        const Terminal& terminal, Room room);

// "render → String.format", for a row of Key::own.
TextTable::Cell own_name_cell(const Row& row, const Profile& profile);
TextTable::Cell waits_for_cell(const Row& row);

}  // namespace hotline
