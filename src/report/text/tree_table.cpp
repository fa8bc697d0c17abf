#include "report/text/tree_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/memory.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

// A deep tree gets one column for each level. If even that is too wide, it starts again at the left, and
// says how deep it is.
std::string indentation(uint32_t depth, uint32_t deepest, const Terminal& terminal) {
  const size_t room = std::min<size_t>(terminal.columns * 2 / 5, 120);
  const bool is_deep = deepest * size_t{2} >= room;
  std::string text = depth < room ? "" : fmt::format("+{} ", depth - depth % room);
  if (!terminal.colour) return text.append(depth % room * (is_deep ? 1 : 2), ' ');
  for (size_t level = 0; level < depth % room; ++level) text += !is_deep ? "│ " : level % 2 == 0 ? "│" : " ";
  return text;
}

}  // namespace

std::string render_outline(const Outline& outline, const Profile& profile, const std::string& title,
                           bool with_lines, int64_t whole, const Terminal& terminal) {
  using enum TextTable::Kind;
  TextTable table({{"total", number},
                   {"bytes", number},
                   {"self", number},
                   {"waiting", number},
                   {title, name},
                   {"line", path}});
  uint32_t deepest = 0;
  for (const Outline::Entry& entry : outline.entries) deepest = std::max(deepest, entry.depth);
  for (const Outline::Entry& entry : outline.entries) {
    const Row& row = outline.rows[entry.row];
    TextTable::Cell label = entry.stands_for != 0 ? more_cell(entry.stands_for) : TextTable::Cell{row.name};
    label.prefix = indentation(entry.depth, deepest, terminal);
    if (entry.skipped != 0) label.prefix += fmt::format("({} more) → ", entry.skipped);
    if (entry.inlined) label.suffix += " (inlined)";
    if (entry.recursive) label.suffix += " (recursive)";
    table.add({share_cell(entry.cost.total, whole),
               {is_in_bytes(profile) ? amount_text(profile, entry.cost.total) : ""},
               share_cell(entry.cost.self, whole),
               waiting_cell(entry.cost),
               std::move(label),
               {with_lines ? place_of(row, profile, terminal) : ""}});
  }
  return table.render(terminal);
}

}  // namespace hotline
