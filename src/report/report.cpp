#include "report/report.h"

#include <algorithm>

#include "base/error.h"
#include "report/aggregate/outline.h"
#include "report/text/hot_lines.h"
#include "report/text/json.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

// A tree shows what has at least this part of the samples.
constexpr int64_t kLeastPartInTree = 200;

Outline outline_for(const Profile& profile, const ReportOptions& options, int64_t total) {
  const Key key = options.key.value_or(Key::function);
  const auto least_of = [&](int64_t whole) {
    return options.all || options.json ? 0 : whole / kLeastPartInTree;
  };
  if (!options.callers) return callee_outline(profile, key, least_of(total));
  const std::vector<Row> functions = functions_called(profile, *options.callers);
  const int64_t heaviest =
      std::ranges::max(functions, {}, [](const Row& row) { return row.cost.total; }).cost.total;
  return caller_outline(profile, key, functions, least_of(heaviest));
}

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

std::string render_outline(const Outline& outline, const Profile& profile, const ReportOptions& options,
                           int64_t total, const Terminal& terminal) {
  using enum TextTable::Kind;
  TextTable table({{"total", number},
                   {"self", number},
                   {"waiting", number},
                   {options.callers ? "function, and beneath it its callers" : "function", name},
                   {"line", path}});
  uint32_t deepest = 0;
  for (const Outline::Entry& entry : outline.entries) deepest = std::max(deepest, entry.depth);
  for (const Outline::Entry& entry : outline.entries) {
    const Row& row = outline.rows[entry.row];
    TextTable::Cell label = entry.stands_for != 0 ? more_cell(entry.stands_for) : TextTable::Cell{row.name};
    label.prefix = indentation(entry.depth, deepest, terminal);
    if (entry.inlined) label.suffix += " (inlined)";
    if (entry.recursive) label.suffix += " (recursive)";
    table.add({share_cell(entry.cost.total, total),
               share_cell(entry.cost.self, total),
               waiting_cell(entry.cost),
               std::move(label),
               {options.key == Key::line ? place_of(row, profile, terminal) : ""}});
  }
  return table.render(terminal);
}

void add_cost(JsonReport& json, const Cost& cost, const Profile& profile) {
  json.add("self", cost.self);
  json.add("total", cost.total);
  if (profile.header.wall) json.add("waiting", cost.waiting);
}

void add_outline(JsonReport& json, const Outline& outline, const Profile& profile) {
  std::vector<std::string> identities;
  identities.reserve(outline.rows.size());
  for (const Row& row : outline.rows) identities.push_back(json_identity(row, profile[row.file]));
  for (const Outline::Entry& entry : outline.entries) {
    json.add_row(identities[entry.row]);
    add_cost(json, entry.cost, profile);
    json.add("depth", entry.depth);
    if (entry.inlined) json.add("inlined", true);
    if (entry.recursive) json.add("recursive", true);
  }
}

std::string json_report(const Profile& profile, const Overview& overview, const ReportOptions& options) {
  Json head{{"unit", profile.header.unit},
            {"total", overview.total},
            {"complete", overview.complete},
            {"lost", overview.lost}};
  if (profile.header.wall) head["waiting"] = overview.waiting;
  JsonReport json(std::move(head), overview);
  if (options.tree || options.callers) {
    add_outline(json, outline_for(profile, options, overview.whole), profile);
  } else {
    for (const Row& row : aggregate(profile, options.key.value_or(Key::function))) {
      json.add_row(json_identity(row, profile[row.file]));
      add_cost(json, row.cost, profile);
      if (row.calls != 0) json.add("calls", row.calls);
    }
  }
  return std::move(json).finish();
}

bool has_lines(const Profile& profile) {
  return std::ranges::any_of(profile.locations, [](const Location& location) {
    return std::ranges::any_of(location.frames, &Frame::line);
  });
}

}  // namespace

void ReportOptions::check() const {
  if (tree && callers) fail_usage("--tree and --callers are two different reports; choose one");
  if ((tree || callers) && key > Key::line) {
    fail_usage("--tree and --callers go by function or by line, not by {}", name_of(*key));
  }
}

std::string render_report(const Selection& selection, const ReportOptions& options, Terminal terminal) {
  const Profile& profile = selection.profile;
  const Overview overview = overview_of(selection);
  if (options.json) return json_report(profile, overview, options);

  const std::string head = render(overview, terminal) + "\n";
  if (profile.samples.empty()) {
    return head +
           (selection.filtered ? "No sample passes the filters.\n" : "The profile holds no samples.\n");
  }
  if (options.all) terminal.columns = terminal.rows = Terminal::kUnlimited;
  if (options.tree || options.callers) {
    const Outline outline = outline_for(profile, options, overview.whole);
    return head + render_outline(outline, profile, options, overview.whole, terminal);
  }

  const size_t height = height_beneath(head, terminal);
  SourceFinder sources(selection, {options.source_trees});
  if (options.key || !has_lines(profile)) {
    return head +
           render_flat(profile, overview, options.key.value_or(Key::function), sources, terminal, height);
  }
  const std::string functions = render_flat(profile, overview, Key::function, sources, terminal, height / 2);
  const size_t left = height - std::ranges::count(functions, '\n') - 1;
  return head + functions + "\n" + render_hot_lines(profile, sources, terminal, left);
}

}  // namespace hotline
