#include "report/text/tree_table.h"

#include <absl/container/node_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "profile/memory.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

using Cell = TextTable::Cell;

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

// A tree may have millions of lines, but few names, depths and weights. The text of each is made once.
class OutlineCells {
 public:
  OutlineCells(const Outline& outline, const Profile& profile, bool with_lines, int64_t whole,
               const Terminal& terminal)
      : whole_(whole),
        in_bytes_(is_in_bytes(profile)),
        names_(outline.rows.size()),
        places_(outline.rows.size()) {
    uint32_t deepest = 0;
    std::vector<bool> is_shown(outline.rows.size());
    for (const Outline::Entry& entry : outline.entries) {
      deepest = std::max(deepest, entry.depth);
      is_shown[entry.row] = true;
    }
    for (uint32_t depth = 0; depth <= deepest; ++depth)
      indentations_.push_back(indentation(depth, deepest, terminal));
    for (RowId row = 0; row < is_shown.size(); ++row) {
      if (!is_shown[row]) continue;
      names_[row] = printable(outline.rows[row].name);
      if (with_lines) places_[row].text = printable(place_of(outline.rows[row], profile, terminal));
    }
  }

  // They last until the next call.
  std::span<const Cell* const> of(const Outline::Entry& entry) {
    if (entry.stands_for != 0) {
      label_ = more_cell(entry.stands_for);
    } else {
      label_.text = names_[entry.row];
      label_.style = Style::plain;
    }
    label_.prefix = indentations_[entry.depth];
    if (entry.skipped != 0) label_.prefix += fmt::format("({} more) → ", entry.skipped);
    label_.suffix.clear();
    if (entry.inlined) label_.suffix += " (inlined)";
    if (entry.recursive) label_.suffix += " (recursive)";
    if (entry.cost.waiting != 0 || !waiting_.text.empty()) waiting_ = waiting_cell(entry.cost);
    if (in_bytes_) bytes_.text = bytes_text(static_cast<double>(entry.cost.total));
    cells_ = {share(entry.cost.total), &bytes_, share(entry.cost.self), &waiting_, &label_,
              &places_[entry.row]};
    return cells_;
  }

 private:
  const Cell* share(int64_t weight) {
    const auto [entry, is_new] = shares_.try_emplace(weight);
    if (is_new) entry->second = share_cell(weight, whole_);
    return &entry->second;
  }

  int64_t whole_;
  bool in_bytes_;
  std::vector<std::string> names_;
  std::vector<Cell> places_;
  std::vector<std::string> indentations_;
  absl::node_hash_map<int64_t, Cell> shares_;
  Cell bytes_;
  Cell waiting_;
  Cell label_;
  std::array<const Cell*, 6> cells_{};
};

}  // namespace

void write_outline(const Outline& outline, const Profile& profile, const std::string& title, bool with_lines,
                   int64_t whole, const Terminal& terminal, const TextSink& sink) {
  using enum TextTable::Kind;
  const TextTable table({{"total", number},
                         {"bytes", number},
                         {"self", number},
                         {"waiting", number},
                         {title, name},
                         {"line", path}});
  OutlineCells cells(outline, profile, with_lines, whole, terminal);
  table.stream(
      outline.entries.size(), [&](size_t index) { return cells.of(outline.entries[index]); }, terminal, sink);
}

}  // namespace hotline
