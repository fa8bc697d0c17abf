#pragma once

#include <functional>

#include "report/aggregate/rows.h"
#include "report/overview.h"
#include "report/source/source_finder.h"
#include "report/text/text_table.h"

namespace hotline {

struct RowText {
  std::vector<TextTable::Cell> cells;
  std::string source;
};
using TableRow = std::function<RowText(size_t index)>;
// The row that stands for all but the first `shown`.
using RestRow = std::function<std::vector<TextTable::Cell>(size_t shown)>;

// As many of `count` rows as fit `height` lines. Source text is a last column if there is room for it,
// and otherwise goes beneath its row.
std::string render_rows(std::vector<TextTable::Column> columns, size_t count, const TableRow& row_at,
                        const RestRow& rest, const Terminal& terminal, size_t height);

// The row's line without its indentation; empty if its file is not at hand.
std::string source_text(const Row& row, SourceFinder& sources);
TextTable::Cell more_cell(size_t count);
TextTable::Cell waiting_cell(const Cost& cost);
std::string unit_title(const Profile& profile);
// The lines that are left for a table if `head`, the command and the next prompt are to stay on the screen.
size_t height_beneath(std::string_view head, const Terminal& terminal);
// "src/hash.c:12": from the current directory if it lies beneath, or else only the last two parts.
std::string place_label(std::string_view file, uint32_t line);
// Where a row's code is: its file, or else its module. With unlimited room, the whole path.
std::string place_of(const Row& row, const Profile& profile, const Terminal& terminal);

// The table of `hotline report --by KEY`.
std::string render_flat(const Profile& profile, const Overview& overview, Key key, SourceFinder& sources,
                        const Terminal& terminal, size_t height);

}  // namespace hotline
