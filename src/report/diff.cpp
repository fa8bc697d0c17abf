#include "report/diff.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "report/aggregate/comparison.h"
#include "report/text/json.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

// Says whose each is, unless it is true of both.
std::vector<std::string> from_either_side(const std::vector<std::string>& before,
                                          const std::vector<std::string>& after) {
  const std::set<std::string> old_ones(before.begin(), before.end());
  const std::set<std::string> new_ones(after.begin(), after.end());
  std::vector<std::string> all;
  all.reserve(before.size() + after.size());
  for (const std::string& each : before) all.push_back(new_ones.contains(each) ? each : "old: " + each);
  for (const std::string& each : after) {
    if (!old_ones.contains(each)) all.push_back("new: " + each);
  }
  return all;
}

class Difference {
 public:
  Difference(const Selection& before, const Selection& after, Key key)
      : profile_(after.profile),
        key_(key),
        scale_(comparable_scale(before.profile, after.profile)),
        before_(overview_of(before)),
        after_(overview_of(after)),
        changes_(compare_rows(before.profile, after.profile, key)) {
    std::ranges::stable_sort(changes_, std::greater(), [&](const Change& each) {
      return std::pair(std::abs(each.after.self - scaled(each.before.self)),
                       std::abs(each.after.total - scaled(each.before.total)));
    });
  }

  Totals totals() const { return {scaled(before_.total), after_.total, total_text()}; }

  std::string total_text() const {
    const int64_t base = scaled(before_.total);
    return fmt::format("{} → {} {}: {:+} ({:+.2f}%){}", base, after_.total, profile_.header.unit,
                       after_.total - base, growth(),
                       noise(before_.total, after_.total) ? ", within sampling noise" : "");
  }

  std::string json() const {
    Json head{{"unit", profile_.header.unit}};
    for_each_figure(before_.total, after_.total, [&](const char* field, auto value) { head[field] = value; });
    head["percent"] = growth();
    JsonReport json(std::move(head), both_overviews());
    for (const Change& change : changes_) {
      json.add_row(json_identity(change.row, change.file));
      for_each_figure(change.before.self, change.after.self,
                      [&](const char* field, auto value) { json.add(field, value); });
      json.add("old_total", scaled(change.before.total));
      json.add("new_total", change.after.total);
    }
    return std::move(json).finish();
  }

  std::string table(const Terminal& terminal) const {
    const std::string head = render(both_overviews(), terminal) + "\n";
    const TableRow row_at = [&](size_t index) {
      const Change& change = changes_[index];
      std::vector<TextTable::Cell> cells = cells_of(change.before.self, change.after.self);
      cells.push_back(delta_cell(change.before.total, change.after.total));
      cells.push_back({change.row.name, Style::plain, "",
                       noise(change.before.self, change.after.self) ? " (noise)" : ""});
      cells.push_back({place_label(change.file, change.row.line), Style::faint});
      return RowText{cells};
    };
    const RestRow rest = [&](size_t shown) {
      Change others;
      for (size_t index = shown; index < changes_.size(); ++index) {
        others.before.self += changes_[index].before.self;
        others.after.self += changes_[index].after.self;
      }
      std::vector<TextTable::Cell> cells = cells_of(others.before.self, others.after.self);
      cells.insert(cells.end(), {{}, more_cell(changes_.size() - shown)});
      return cells;
    };
    using enum TextTable::Kind;
    return head + render_rows({{"old self", number},
                               {"new self", number},
                               {"change", number},
                               {"", number},
                               {"in total", number},
                               {name_of(key_ == Key::line ? Key::function : key_), name},
                               {key_ == Key::line ? "line" : "where", path}},
                              changes_.size(), row_at, rest, terminal, height_beneath(head, terminal));
  }

 private:
  int64_t scaled(int64_t before) const {
    constexpr long double kLimit = INT64_MAX / 2;
    return std::llround(std::clamp(static_cast<long double>(before) * scale_, -kLimit, kLimit));
  }
  double growth() const {
    const auto base = static_cast<double>(scaled(before_.total));
    return 100 * (static_cast<double>(after_.total) - base) / base;
  }
  bool is_sampled() const { return profile_.header.unit == "samples"; }
  bool noise(int64_t before, int64_t after) const { return is_sampled() && is_noise(before, after, scale_); }

  template <typename Add>
  void for_each_figure(int64_t before, int64_t after, const Add& add) const {
    add("old", scaled(before));
    add("new", after);
    add("delta", after - scaled(before));
    if (is_sampled()) add("noise", noise(before, after) || after == scaled(before));
  }

  TextTable::Cell delta_cell(int64_t before, int64_t after) const {
    const int64_t delta = after - scaled(before);
    if (delta == 0) return {"0", Style::faint};
    return {fmt::format("{:+}", delta), noise(before, after) ? Style::faint
                                        : delta > 0          ? Style::hot
                                                             : Style::cool};
  }

  std::vector<TextTable::Cell> cells_of(int64_t before, int64_t after) const {
    const int64_t base = scaled(before);
    const TextTable::Cell delta = delta_cell(before, after);
    std::string relative;
    if (after != base) {
      relative =
          base == 0 ? "new"
          : after == 0
              ? "gone"
              : fmt::format("{:+.1f}%", 100 * static_cast<double>(after - base) / static_cast<double>(base));
    }
    return {{std::to_string(base)}, {std::to_string(after)}, delta, {relative, delta.style}};
  }

  Overview both_overviews() const {
    Overview both{.facts = {total_text()},
                  .warnings = from_either_side(before_.warnings, after_.warnings),
                  .notes = from_either_side(before_.notes, after_.notes)};
    if (scale_ != 1) {
      both.notes.push_back(
          fmt::format("the rates differ, so the old samples are multiplied by {:.4g}", scale_));
    }
    return both;
  }

  const Profile& profile_;
  Key key_;
  double scale_;
  Overview before_;
  Overview after_;
  std::vector<Change> changes_;
};

}  // namespace

Diff diff_profiles(const Selection& before, const Selection& after, const DiffOptions& options,
                   Terminal terminal) {
  if (options.all) terminal.columns = terminal.rows = Terminal::kUnlimited;
  const Difference difference(before, after, options.key);
  return {options.json ? difference.json() : difference.table(terminal), difference.totals()};
}

}  // namespace hotline
