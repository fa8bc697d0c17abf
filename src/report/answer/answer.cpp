#include "report/answer/answer.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/memory.h"
#include "report/answer/hints.h"
#include "report/locks/waits_and_holders.h"
#include "report/own/charged_rows.h"
#include "report/text/flat_table.h"
#include "report/text/hot_lines.h"

namespace hotline {
namespace {

constexpr size_t kLeastLeafHeight = 4;
constexpr size_t kMostNotes = 6;
constexpr size_t kMostWaitingLines = 2;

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

// If not, the innermost lines are the own lines again.
bool calls_other_code(const Analysis& analysis, const std::vector<Row>& own) {
  return std::ranges::any_of(own, [&](const Row& row) {
    return !is_light(analysis, row.name == kLibrariesRow ? row.cost.self : row.via_self);
  });
}

}  // namespace

std::string closing_lines(const Analysis& analysis, const OwnLines& own, const AnswerOptions& options,
                          const Terminal& terminal) {
  std::vector<std::string> notes = options.with_notes ? analysis.overview.notes : std::vector<std::string>{};
  if (notes.size() > kMostNotes && terminal.rows != Terminal::kUnlimited) {
    notes[kMostNotes - 1] = fmt::format("--all shows {} more notes", notes.size() - kMostNotes + 1);
    notes.resize(kMostNotes);
  }
  std::string text = waits_and_holders(analysis, kMostWaitingLines, terminal);
  text += paragraph(analysis.attribution().own().sentence(), Style::faint, terminal);
  for (const std::string& note : notes) text += paragraph("note: " + note, Style::plain, terminal);
  for (const std::string& hint : hints_for(analysis, own.rows))
    text += paragraph("hint: " + hint, Style::cool, terminal);
  return text;
}

std::string activity_line(const Analysis& analysis) {
  const Profile& profile = analysis.profile;
  std::vector<Row> rows = activity_rows(profile, analysis.attribution());
  const auto is_application = [](const Row& row) { return !row.name.starts_with('['); };
  std::stable_partition(rows.begin(), rows.end(), is_application);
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
  if (profile.header.period == 0 && (text == "application 100%" || std::ranges::all_of(rows, is_application)))
    return {};
  if (analysis.idle() == 0) return text;
  if (analysis.busy() == 0) return "all threads were idle: they waited for work";
  return fmt::format("{}; {} idle set aside", text, amount_text(profile, analysis.idle()));
}

std::string render_answer(const Analysis& analysis, SourceFinder& sources, const AnswerOptions& options,
                          const Terminal& terminal) {
  const Profile& profile = analysis.profile;
  const OwnLines lines(analysis);
  const size_t count = lines.count;

  Overview overview{.facts = analysis.overview.facts, .warnings = analysis.overview.warnings};
  // The first line says more of waiting than the second fact, which counts idle threads too.
  if (profile.header.wall && count != 0 && analysis.overview.total != 0)
    overview.facts.erase(overview.facts.begin() + 1);
  if (const Measure* allocations = find_measure(profile, kAllocMeasure);
      allocations != nullptr && allocations->samples.empty() && !analysis.selection.filtered) {
    overview.warnings.emplace_back(kNoAllocations);
  }
  const std::string activities = activity_line(analysis);
  const std::string head = (activities.empty() ? "" : paragraph(activities, Style::bold, terminal)) +
                           render(overview, terminal, activities.empty() ? Style::bold : Style::faint);
  const std::string foot = closing_lines(analysis, lines, options, terminal);
  constexpr size_t gaps = 3;
  const size_t taken = height_of(head) + height_of(foot) + gaps;
  const size_t height =
      options.rows ? Terminal::kUnlimited : std::max(options.height, taken + 2 * kLeastLeafHeight) - taken;

  const size_t most = options.rows.value_or(SIZE_MAX);
  std::string tables;
  const auto add = [&](const std::string& table) { tables += table.empty() ? "" : table + "\n"; };
  const auto left = [&] { return height + 1 - std::min(height + 1, height_of(tables)); };
  if (count != 0) add(own_table(analysis, lines, sources, terminal, {height * 2 / 3, most}));
  // An exact count has its calls to show, and a profile without own code nothing better.
  if (options.with_functions && (count == 0 ? analysis.idle() == 0 : !profile.call_counts.empty())) {
    const bool is_last = count != 0 || !has_lines(profile);
    add(render_flat(analysis, {.key = Key::function}, sources, terminal,
                    {is_last ? left() : height / 2, most}));
    if (is_last) return head + "\n" + tables + foot;
  }
  if (left() >= kLeastLeafHeight && (count == 0 || calls_other_code(analysis, lines.rows))) {
    add(render_hot_lines(analysis, count == 0, sources, terminal, {left(), most}));
  }
  return head + "\n" + tables + foot;
}

}  // namespace hotline
