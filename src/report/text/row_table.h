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

struct Room {
  size_t height = 0;  // In lines.
  size_t rows = SIZE_MAX;
};

// As many of `count` rows as there is room for, then the rest, then `last` unless it is empty. Source text is
// a last column if there is room for it, and otherwise goes beneath its row.
std::string render_rows(std::vector<TextTable::Column> columns, size_t count, const TableRow& row_at,
                        const RestRow& rest, const Terminal& terminal, Room room,
                        std::vector<TextTable::Cell> last = {});

// The row's line without its indentation; empty if its file is not at hand.
std::string source_text(const Row& row, SourceFinder& sources);
TextTable::Cell more_cell(size_t count);
TextTable::Cell waiting_cell(const Cost& cost);
// The class that has `part` of a row's `whole`, with that share unless it is nearly all.
TextTable::Cell class_cell(const std::string& name, int64_t part, int64_t whole);
// Seconds or bytes. Empty for a number of samples, which says no more than its share.
TextTable::Cell amount_beside_share(const Profile& profile, int64_t weight);
std::string unit_title(const Profile& profile);
// "1.25 s" or "340 µs".
std::string time_text(double nanoseconds);
// A weight and its column's title: time for a profile with waiting, "1.25 MB", or a plain number.
std::string amount_text(const Profile& profile, int64_t weight);
std::string amount_title(const Profile& profile);
size_t height_of(std::string_view text);
// The lines that are left for a table if `head`, the command and the next prompt are to stay on the screen.
size_t height_beneath(std::string_view head, const Terminal& terminal);
// "src/hash.c:12": from the current directory if it lies beneath, or else only the last two parts.
std::string place_label(std::string_view file, uint32_t line);
// Where a row's code is: its file, or else its module. With unlimited room, the whole path.
std::string place_of(const Row& row, const Profile& profile, const Terminal& terminal);

}  // namespace hotline
