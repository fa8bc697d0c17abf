#include "report/report.h"

#include <algorithm>

#include "base/error.h"
#include "profile/labels.h"
#include "profile/memory.h"
#include "report/aggregate/pools.h"
#include "report/answer/memory_answer.h"
#include "report/answer/process_tables.h"
#include "report/locks/waits_and_holders.h"
#include "report/memory/selections.h"
#include "report/own/restack.h"
#include "report/text/flat_table.h"
#include "report/text/json.h"
#include "report/text/tree_table.h"

namespace hotline {
namespace {

// A tree shows what has at least this part of the samples, or less of it if that would take more rows.
constexpr int64_t kLeastPartInTree = 200;
constexpr size_t kMostRowsInTree = 90;
// A screen may be taller, and a pipe has no height; but an answer should be taken in at a glance.
constexpr size_t kTallestAnswer = 36;
constexpr size_t kOwnRowsWithSource = 50;

// The call tree or the callers, with the profile that its rows refer to.
class TreeReport {
 public:
  TreeReport(const Analysis& analysis, const ReportOptions& options)
      : analysis_(analysis), options_(options) {
    const bool is_for_reading = !options.all && !options.json;
    const bool only_own = options.key == Key::own;
    if (only_own || (options.tree && is_for_reading)) {
      const Attribution& attribution = analysis.attribution();
      if (only_own || attribution.own().any()) sentence_ = attribution.own().sentence();
      if (attribution.own().any()) {
        restacked_ = restack(without_idle_threads(), attribution,
                             {only_own ? Restacking::Frames::only_own : Restacking::Frames::from_own});
      }
    }
    whole_ = restacked_ && !options.json ? analysis.busy() : analysis.overview.whole;

    Pruning pruning{.most_entries = options.rows     ? *options.rows
                                    : is_for_reading ? kMostRowsInTree
                                                     : SIZE_MAX};
    if (is_for_reading && options.tree)
      pruning.is_own = [&](const Row& row) {
        return restacked_ && analysis.attribution().own().contains(row.function);
      };
    const Key key = has_lines() ? Key::line : Key::function;
    if (options.callers) {
      const std::vector<Row> functions = functions_called(profile(), *options.callers);
      const int64_t heaviest =
          std::ranges::max(functions, {}, [](const Row& row) { return row.cost.total; }).cost.total;
      if (is_for_reading) pruning.least = heaviest / kLeastPartInTree;
      outline_ = caller_outline(profile(), key, functions, pruning);
    } else {
      if (is_for_reading) pruning.least = whole_ / kLeastPartInTree;
      outline_ = callee_outline(profile(), key, pruning);
    }
  }

  const Profile& profile() const { return restacked_ ? *restacked_ : analysis_.profile; }
  const Outline& outline() const { return outline_; }

  void write(const Terminal& terminal, const TextSink& sink) const {
    write_outline(outline_, profile(), options_.callers ? "function, and beneath it its callers" : "function",
                  has_lines(), whole_, terminal, sink);
    if (restacked_ && analysis_.idle() != 0) {
      sink(paragraph(amount_text(profile(), analysis_.idle()) + " idle set aside", Style::faint, terminal));
    }
    if (!sentence_.empty()) sink(paragraph(sentence_, Style::faint, terminal));
  }

 private:
  bool has_lines() const { return options_.key == Key::line || options_.key == Key::own; }

  Profile without_idle_threads() const {
    Profile profile = analysis_.profile;
    if (options_.json) return profile;
    std::erase_if(profile.samples, [&](const Sample& sample) {
      return analysis_.attribution().of(sample).activity == Attribution::kIdle;
    });
    return profile;
  }

  const Analysis& analysis_;
  const ReportOptions& options_;
  std::optional<Profile> restacked_;
  std::string sentence_;
  int64_t whole_ = 0;
  Outline outline_;
};

void add_cost(JsonReport& json, const Cost& cost, const Profile& profile) {
  json.add("self", cost.self);
  json.add("total", cost.total);
  if (profile.header.wall) json.add("waiting", cost.waiting);
}

void write_tree_json(Json head, const Analysis& analysis, const ReportOptions& options,
                     const TextSink& sink) {
  const TreeReport tree(analysis, options);
  JsonReport json(std::move(head), analysis.overview);
  std::vector<std::string> identities;
  identities.reserve(tree.outline().rows.size());
  for (const Row& row : tree.outline().rows)
    identities.push_back(json_identity(row, tree.profile()[row.file]));
  for (const Outline::Entry& entry : tree.outline().entries) {
    json.add_row(entry.stands_for == 0 ? identities[entry.row]
                                       : json_identity({more_cell(entry.stands_for).text}, ""));
    add_cost(json, entry.cost, analysis.profile);
    json.add("depth", entry.depth);
    if (entry.inlined) json.add("inlined", true);
    if (entry.recursive) json.add("recursive", true);
    json.pass_on(sink);
  }
  sink(std::move(json).finish());
}

void add_details(JsonReport& json, const Row& row, Key key, const Profile& profile) {
  if (row.calls != 0) json.add("calls", row.calls);
  if (row.via != FunctionId::none) {
    json.add("via", Json(via_name(profile, row.via)));
    json.add("via_self", row.via_self);
  }
  if (row.klass != StringId::none) {
    json.add("class", Json(profile[row.klass]));
    json.add("class_self", row.klass_self);
  }
  if (row.wait != WaitKind::unknown) json.add("wait", Json(wait_label(row.wait)));
  if (row.requests != 0) {
    json.add("count", row.requests);
    if (!is_in_bytes(profile)) {
      json.add("mean_seconds", Json(static_cast<double>(row.cost.self) *
                                    static_cast<double>(profile.header.period) / kSecond / row.requests));
    }
  }
  if (key == Key::thread) json.add("pool", Json(pool_of(row.name, key)));
}

std::string flat_json(Json head, const Analysis& analysis, const ReportOptions& options) {
  const Profile& profile = analysis.profile;
  const Key key = options.key.value_or(Key::function);
  std::vector<Row> rows = flat_rows(analysis, {key, options.by_total});
  if (options.rows && *options.rows < rows.size()) {
    int64_t omitted = 0;
    for (size_t index = *options.rows; index < rows.size(); ++index) omitted += rows[index].cost.self;
    head["omitted"] = {{"rows", rows.size() - *options.rows}, {"self", omitted}};
    rows.resize(*options.rows);
  }
  JsonReport json(std::move(head), analysis.overview);
  SourceFinder sources(analysis.selection, {options.source_trees});
  const size_t with_source = key == Key::own    ? options.rows.value_or(kOwnRowsWithSource)
                             : key == Key::line ? options.rows.value_or(0)
                                                : 0;
  for (size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    json.add_row(json_identity(row, profile[row.file]));
    add_cost(json, row.cost, profile);
    add_details(json, row, key, profile);
    if (const std::string source = index < with_source ? source_text(row, sources) : ""; !source.empty())
      json.add("source", Json(source));
  }
  return std::move(json).finish();
}

void write_json(const Analysis& analysis, const ReportOptions& options, const TextSink& sink) {
  Json head = json_head(analysis.profile, analysis.overview);
  if (options.key == Key::own) head["own"] = analysis.attribution().own().sentence();
  if (options.tree || options.callers) return write_tree_json(std::move(head), analysis, options, sink);
  sink(flat_json(std::move(head), analysis, options));
}

std::string why_empty(const Selection& selection) {
  if (selection.filtered) return "No sample passes the filters.\n";
  if (is_in_bytes(selection.profile)) return "";
  const Measure* allocations = find_measure(selection.profile, kAllocMeasure);
  return allocations == nullptr || allocations->samples.empty()
             ? "The profile holds no samples.\n"
             : "The profile holds no samples of time; --event alloc shows its allocations.\n";
}

}  // namespace

void ReportOptions::check() const {
  if (tree && callers) fail_usage("--tree and --callers are two different reports; choose one");
  if ((tree || callers) && key > Key::line && key != Key::own) {
    fail_usage("--tree and --callers go by function, line or own, not by {}", name_of(*key));
  }
  if (rows == 0U) fail_usage("-n takes a number of rows, from 1 up");
}

void write_report(const Selection& selection, const ReportOptions& options, Terminal terminal,
                  const TextSink& sink) {
  const Analysis analysis(selection);
  if (options.json) return write_json(analysis, options, sink);

  std::string head = render(analysis.overview, terminal) + "\n";
  const bool is_of_memory = options.is_answer() && leads_with_memory(selection);
  if (selection.profile.samples.empty() && !is_of_memory) return sink(head + why_empty(selection));
  if (options.all) terminal.columns = terminal.rows = Terminal::kUnlimited;
  if (options.tree || options.callers) {
    const TreeReport tree(analysis, options);
    sink(head);
    return tree.write(terminal, sink);
  }

  SourceFinder sources(selection, {options.source_trees});
  if (options.key == Key::lock) {
    constexpr size_t kMostWaitingLines = 4;
    const std::string lines =
        waits_and_holders(analysis, options.all ? SIZE_MAX : kMostWaitingLines, terminal);
    if (!lines.empty()) head += lines + "\n";
  }
  const Room room =
      options.rows ? Room{Terminal::kUnlimited, *options.rows} : Room{height_beneath(head, terminal)};
  if ((options.is_answer() || options.key == Key::own) && is_by_process(selection.profile))
    return sink(head + process_table(selection.profile, terminal, room));
  if (options.key || options.by_total) {
    return sink(head + render_flat(analysis, {options.key.value_or(Key::function), options.by_total}, sources,
                                   terminal, room));
  }
  const size_t height = options.all ? terminal.rows : std::min(height_beneath("", terminal), kTallestAnswer);
  const AnswerOptions answer{.height = height, .rows = options.rows};
  sink(is_of_memory ? render_memory_answer(selection, sources, answer, terminal)
                    : render_answer(analysis, sources, answer, terminal));
}

}  // namespace hotline
