#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/common/text_output.h"
#include "report/text/terminal.h"

namespace hotline {

// Columns of text that fit a terminal. Every cell is made printable here.
class TextTable {
 public:
  enum class Kind {
    number,  // Set to the right, and never cut.
    name,    // Cut in the middle.
    path,    // Cut at the start.
    code,    // Cut at the end.
  };
  struct Column {
    std::string title;
    Kind kind{};
  };
  struct Cell {
    std::string text;
    Style style{};
    std::string prefix;  // Faint, and not cut with the text: a tree's branches.
    std::string suffix;  // Likewise: a remark.
    std::string callee;  // Follows the text after an arrow, and is cut as a name of its own.
  };

  explicit TextTable(const std::vector<Column>& columns);

  // Cells that are left out are empty. `beneath` gets a line of its own.
  void add(std::vector<Cell> cells, std::string_view beneath = {});
  bool fits(const Terminal& terminal) const;
  // Leaves out the columns that hold nothing.
  std::string render(const Terminal& terminal) const;

  // For more lines than are worth keeping: writes the titles, and `count` lines for which it asks twice.
  // Those have all their cells, and are printable already. Not for Markdown.
  using Cells = std::span<const Cell* const>;
  void stream(size_t count, const std::function<Cells(size_t)>& line_at, const Terminal& terminal,
              const TextSink& sink) const;

 private:
  struct Line {
    std::vector<Cell> cells;
    std::string beneath;
  };

  std::vector<size_t> natural_widths() const;
  // Of the lines beneath the titles, of which there are `count`.
  std::vector<size_t> natural_widths(size_t count, const std::function<Cells(size_t)>& line_at) const;
  std::vector<size_t> fitted(std::vector<size_t> widths, size_t room) const;
  std::string render_markdown() const;
  void append_line(std::string& text, Cells cells, std::string_view beneath,
                   const std::vector<size_t>& widths, const Terminal& terminal) const;

  std::vector<Kind> kinds_;
  std::vector<Line> lines_;  // The titles come first.
};

// "12.3%". A part that is not nothing never reads as 0.0%, nor one that is not all as 100.0%.
std::string percent(int64_t part, int64_t whole);
// The same, warmer for a larger share, and empty for none.
TextTable::Cell share_cell(int64_t part, int64_t whole);

}  // namespace hotline
