#include "report/answer/answer.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/answer/hints.h"
#include "report/own/charged_rows.h"
#include "report/text/flat_table.h"
#include "report/text/hot_lines.h"

namespace hotline {
namespace {

// Own lines with less than this part of the time are summed up, but for the first.
constexpr int64_t kLeastPartInAnswer = 200;
constexpr size_t kLeastLeafHeight = 4;
constexpr size_t kMostNotes = 6;

size_t height_of(std::string_view text) { return std::ranges::count(text, '\n'); }

// "lock 80%", or nothing for what rounds to 0%.
std::string part_text(const Row& row, int64_t whole) {
  const double share = 100 * static_cast<double>(row.cost.self) / static_cast<double>(whole);
  std::string_view label = row.name;
  if (label.starts_with('[') && label.ends_with(']')) label = label.substr(1, label.size() - 2);
  return row.is_idle || !(std::abs(share) >= 0.5) ? "" : fmt::format("{} {:.0f}%", label, share);
}

std::string join_parts(std::vector<std::string> parts) {
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, ", "));
}

bool is_light(const Analysis& analysis, int64_t weight) {
  return weight <= analysis.busy() / kLeastPartInAnswer;
}

// If not, the innermost lines are the own lines again.
bool calls_other_code(const Analysis& analysis, const std::vector<Row>& own) {
  return std::ranges::any_of(own, [&](const Row& row) {
    return !is_light(analysis, row.name == kLibrariesRow ? row.cost.self : row.via_self);
  });
}

std::string own_table(const Analysis& analysis, const std::vector<Row>& rows, size_t count,
                      SourceFinder& sources, const Terminal& terminal, Room room) {
  const Profile& profile = analysis.profile;
  const int64_t whole = analysis.busy();
  const auto cells_of = [&](const Row& row, TextTable::Cell label) {
    return std::vector<TextTable::Cell>{share_cell(row.cost.self, whole),
                                        {profile.header.wall ? amount_text(profile, row.cost.self) : ""},
                                        {place_of(row, profile, terminal), Style::bold},
                                        std::move(label),
                                        waits_for_cell(row)};
  };
  const TableRow row_at = [&](size_t index) {
    return RowText{cells_of(rows[index], own_name_cell(rows[index], profile)),
                   source_text(rows[index], sources)};
  };
  const RestRow rest = [&](size_t shown) {
    Row others;
    for (size_t index = shown; index < count; ++index) others.cost.self += rows[index].cost.self;
    return cells_of(others, more_cell(count - shown));
  };
  if (room.rows == SIZE_MAX && terminal.rows != Terminal::kUnlimited) {
    room.rows = 1;
    while (room.rows < count && !is_light(analysis, rows[room.rows].cost.self)) ++room.rows;
  }
  std::vector<TextTable::Cell> last;
  const auto libraries = std::ranges::find(rows, kLibrariesRow, &Row::name);
  if (libraries != rows.end() && !is_light(analysis, libraries->cost.self)) {
    last = cells_of(*libraries, {libraries->name, Style::faint, "", " with no known own caller"});
  }
  using enum TextTable::Kind;
  return render_rows({{"share", number},
                      {amount_title(profile), number},
                      {"your line", path},
                      {"function", name},
                      {"waits for", code}},
                     count, row_at, rest, terminal, room, std::move(last));
}

std::string closing_lines(const Analysis& analysis, const std::vector<Row>& own, const AnswerOptions& options,
                          const Terminal& terminal) {
  std::vector<std::string> notes = options.with_notes ? analysis.overview.notes : std::vector<std::string>{};
  if (notes.size() > kMostNotes && terminal.rows != Terminal::kUnlimited) {
    notes[kMostNotes - 1] = fmt::format("--all shows {} more notes", notes.size() - kMostNotes + 1);
    notes.resize(kMostNotes);
  }
  std::string text = paragraph(analysis.attribution().own().sentence(), Style::faint, terminal);
  for (const std::string& note : notes) text += paragraph("note: " + note, Style::plain, terminal);
  for (const std::string& hint : hints_for(analysis, own))
    text += paragraph("hint: " + hint, Style::cool, terminal);
  return text;
}

}  // namespace

std::string activity_line(const Analysis& analysis) {
  const Profile& profile = analysis.profile;
  std::vector<Row> rows = activity_rows(profile, analysis.attribution());
  const auto is_application = [](const Row& row) { return !row.name.starts_with('['); };
  std::stable_partition(rows.begin(), rows.end(), is_application);
  if (profile.header.period == 0 && std::ranges::all_of(rows, is_application)) return {};
  std::vector<std::string> parts;
  for (const Row& row : rows) {
    parts.push_back(part_text(row, analysis.busy()));
    if (!profile.header.wall || !is_application(row) || parts.back().empty()) continue;
    std::vector<std::string> waits;
    for (Row& wait : wait_rows(profile, analysis.attribution(), Attribution::kApplication)) {
      if (wait.name == "cpu") wait.name = "waiting for a CPU";
      waits.push_back(part_text(wait, analysis.busy()));
    }
    parts.back() += " (" + join_parts(std::move(waits)) + ")";
  }
  std::string text = join_parts(std::move(parts));
  if (analysis.idle() == 0) return text;
  if (analysis.busy() == 0) return "all threads were idle: they waited for work";
  return fmt::format("{}; {} idle set aside", text, amount_text(profile, analysis.idle()));
}

std::string render_answer(const Analysis& analysis, SourceFinder& sources, const AnswerOptions& options,
                          const Terminal& terminal) {
  const Profile& profile = analysis.profile;
  std::vector<Row> rows = own_rows(profile, analysis.attribution(), Totalling::none);
  const auto is_line = [](const Row& row) { return row.function != FunctionId::none; };
  const size_t count = std::stable_partition(rows.begin(), rows.end(), is_line) - rows.begin();

  Overview overview{.facts = analysis.overview.facts, .warnings = analysis.overview.warnings};
  // The first line says more of waiting than the second fact, which counts idle threads too.
  if (profile.header.wall && count != 0 && analysis.overview.total != 0)
    overview.facts.erase(overview.facts.begin() + 1);
  const std::string activities = activity_line(analysis);
  const std::string head = (activities.empty() ? "" : paragraph(activities, Style::bold, terminal)) +
                           render(overview, terminal, activities.empty() ? Style::bold : Style::faint);
  const std::string foot = closing_lines(analysis, rows, options, terminal);
  constexpr size_t gaps = 3;
  const size_t taken = height_of(head) + height_of(foot) + gaps;
  const size_t height =
      options.rows ? Terminal::kUnlimited : std::max(options.height, taken + 2 * kLeastLeafHeight) - taken;

  const size_t most = options.rows.value_or(SIZE_MAX);
  std::string tables;
  const auto add = [&](const std::string& table) { tables += table.empty() ? "" : table + "\n"; };
  const auto left = [&] { return height + 1 - std::min(height + 1, height_of(tables)); };
  if (count != 0) add(own_table(analysis, rows, count, sources, terminal, {height * 2 / 3, most}));
  // An exact count has its calls to show, and a profile without own code nothing better.
  if (options.with_functions && (count == 0 ? analysis.idle() == 0 : !profile.call_counts.empty())) {
    const bool is_last = count != 0 || !has_lines(profile);
    add(render_flat(analysis, {.key = Key::function}, sources, terminal,
                    {is_last ? left() : height / 2, most}));
    if (is_last) return head + "\n" + tables + foot;
  }
  if (left() >= kLeastLeafHeight && (count == 0 || calls_other_code(analysis, rows))) {
    add(render_hot_lines(analysis, count == 0, sources, terminal, {left(), most}));
  }
  return head + "\n" + tables + foot;
}

}  // namespace hotline
