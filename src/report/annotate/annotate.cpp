#include "report/annotate/annotate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "profile/memory.h"
#include "report/analysis.h"
#include "report/annotate/instructions.h"
#include "report/memory/line_classes.h"
#include "report/source/excerpt.h"
#include "report/text/json.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

using Cell = TextTable::Cell;
using enum TextTable::Kind;

constexpr size_t kMostFunctionsOfOneName = 20;

// Inlined library lines with less than this part of the time are folded into their callers.
constexpr int64_t kLeastInlinedPart = 100;

Json json_row(const Row& row, const Profile& profile) {
  Json json = Json::parse("{" + json_identity(row, profile[row.file]) + "}");
  json["self"] = row.cost.self;
  json["total"] = row.cost.total;
  if (profile.header.wall) json["waiting"] = row.cost.waiting;
  if (row.calls != 0) json["calls"] = row.calls;
  return json;
}

class Listing {
 public:
  // With `json`, the rows go there.
  Listing(const Analysis& analysis, const Row& row, const AnnotateOptions& options, SourceFinder& sources,
          const Terminal& terminal, Json* json = nullptr)
      : profile_(analysis.profile),
        row_(row),
        options_(options),
        sources_(sources),
        total_(analysis.overview.whole),
        terminal_(terminal),
        json_(json),
        bodies_(bodies_of(profile_)),
        tree_(line_tree(profile_, row.function)),
        classes_(main_classes_of_lines(profile_, row.function)),
        table_({{"self", number},
                {"total", number},
                {"waiting", number},
                {amount_title(profile_), number},
                {"class", name},
                {"line", number},
                {"source", code}}) {
    if (options_.instructions) {
      for (const std::string& why : describe_instructions(profile_, bodies_, tree_)) {
        warnings_.insert("no instructions: " + why);
      }
    } else if (!options.all && !options.json) {
      folded_ = fold_inlined(tree_.lines, [&](FunctionId function, const Cost& cost) {
        if (std::abs(cost.total) >= total_ / kLeastInlinedPart) return false;
        const OwnCode& own = analysis.attribution().own();
        return !own.contains(function) && own.provenances()[function].provenance != Provenance::user;
      });
    }
    std::map<StringId, std::set<uint32_t>> sampled;
    for (const auto& each : tree_.lines) sampled[std::get<1>(each.first)].insert(std::get<2>(each.first));
    if (const auto own = sampled.extract(row_.file)) add_file(own.key(), own.mapped());
    for (const auto& [file, lines] : sampled) add_file(file, lines);
  }

  const std::set<std::string>& warnings() const { return warnings_; }

  std::string render() const {
    std::string text =
        paragraph(row_.name, Style::bold, terminal_) + paragraph(costs(), Style::plain, terminal_);
    for (const std::string& warning : warnings_)
      text += paragraph("warning: " + warning, Style::warm, terminal_);
    text += "\n" + table_.render(terminal_);
    if (!folded_) return text;
    return text + paragraph("inlined library lines under 1% count as their callers; --all shows them",
                            Style::faint, terminal_);
  }

 private:
  void add_json(const LineTree::LineKey& place, const Cost& cost, uint32_t depth, const Json& more) {
    if (json_ == nullptr) return;
    const auto& [function, file, line] = place;
    Json& row = json_->emplace_back(
        json_row({profile_[profile_[function].name], file, line, function, cost}, profile_));
    row["depth"] = depth;
    row.update(more);
  }

  static Json source_field(const std::string& text) {
    return text.empty() ? Json::object() : Json{{"source", text}};
  }

  std::string figure(int64_t weight) const {
    return is_in_bytes(profile_) ? amount_text(profile_, weight) : std::to_string(weight);
  }

  std::string costs() const {
    std::string text = place_of(row_, profile_, {.columns = Terminal::kUnlimited});
    text += fmt::format("{}self {} ({}), total {} ({})", text.empty() ? "" : ": ",
                        percent(row_.cost.self, total_), figure(row_.cost.self),
                        percent(row_.cost.total, total_), figure(row_.cost.total));
    return row_.calls == 0 ? text : fmt::format("{}, {} calls", text, row_.calls);
  }

  void add(const Cost& cost, std::string line, Cell text, Cell klass = {}) {
    // A line allocates little by itself, and much through the library.
    const int64_t amount = is_in_bytes(profile_) ? cost.total : cost.self;
    table_.add({share_cell(cost.self, total_),
                share_cell(cost.total, total_),
                waiting_cell(cost),
                {amount == 0 ? "" : amount_text(profile_, amount)},
                std::move(klass),
                {std::move(line), Style::faint},
                std::move(text)});
  }

  const SourceFile* find_source(FunctionId function, StringId path) {
    const SourceFile* file = sources_.find(function, path);
    if (const std::string_view older = file != nullptr ? sources_.newer_than(*file, function) : "";
        !older.empty())
      warnings_.insert(fmt::format("{} is newer than {}, so its lines may have moved", file->path(), older));
    return file;
  }

  std::set<uint32_t> lines_to_show(const SourceFile& file, StringId path, const std::set<uint32_t>& sampled) {
    KnownLines known{sampled};
    if (const auto body = bodies_.find(row_.function); body != bodies_.end() && path == row_.file) {
      for (const Instruction& each : body->second->instructions) known.with_code.insert(each.line);
    }
    // On the user's own screen a few lines of a neighbour do no harm, and they help to find one's way.
    std::set<uint32_t> lines = path == row_.file ? excerpt(file, row_.name, row_.line, known) : sampled;
    const bool is_whole = lines.size() > sampled.size() && *lines.rbegin() - *lines.begin() < lines.size();
    for (const uint32_t line : is_whole ? std::set<uint32_t>{} : sampled) {
      for (uint32_t near = std::max(line, 3U) - 2;
           line != 0 && near <= uint64_t{line} + 2 && near <= file.line_count(); ++near) {
        lines.insert(near);
      }
    }
    return lines;
  }

  void add_file(StringId path, const std::set<uint32_t>& sampled) {
    const SourceFile* file = find_source(row_.function, path);
    std::set<uint32_t> lines = sampled;
    if (file != nullptr) {
      lines.merge(lines_to_show(*file, path, sampled));
      if (*sampled.rbegin() > file->line_count()) {
        warnings_.insert(file->path() + " is too short to be the file that was recorded");
      }
    } else if (path == StringId::none) {
      warnings_.insert(
          "the profile has no lines for it; for native code, build with -g or install its debug package");
    } else if (path == row_.file || row_.file == StringId::none) {
      warnings_.insert(fmt::format("cannot find {}; say where it is with --source DIR", profile_[path]));
    }
    if (path != row_.file) add({}, "", {"in " + profile_[path], Style::bold});
    uint32_t previous = 0;
    for (const uint32_t line : lines) {
      if (file != nullptr && previous != 0 && line != previous + 1) add({}, "⋮", {});
      previous = line;
      const auto found = tree_.lines.find({row_.function, path, line});
      const Cost cost = found == tree_.lines.end() ? Cost{} : found->second.cost;
      const std::string text = file == nullptr ? "" : file->line(line);
      const auto [klass_total, klass] = classes_[{path, line}];
      add(cost, line == 0 ? "" : std::to_string(line),
          line == 0 ? Cell{"[no line]", Style::faint} : Cell{text, cost.any() ? Style::bold : Style::plain},
          class_cell(profile_[klass], klass_total, cost.total));
      Json more = source_field(text);
      if (klass != StringId::none) more.update({{"class", profile_[klass]}, {"class_total", klass_total}});
      add_json({row_.function, path, line}, cost, 0, more);
      const size_t indent = text.empty() ? 0 : std::min<size_t>(text.find_first_not_of(' '), 12);
      if (found != tree_.lines.end())
        add_beneath(found->first, found->second, std::string(indent + 2, ' '), 1);
    }
  }

  void add_beneath(const LineTree::LineKey& caller, const LineTree::Line& line, const std::string& indent,
                   uint32_t depth) {
    for (const auto& [position, instruction] : line.instructions) {
      if (!options_.instructions) break;
      const auto& [module, offset] = position;
      add(instruction.cost, "",
          {instruction.text, instruction.cost.any() ? Style::cool : Style::faint,
           module == ModuleId::none ? fmt::format("{}{:>4}: ", indent, offset)
                                    : fmt::format("{}{:x}: ", indent, offset)});
      add_json(caller, instruction.cost, depth,
               {{"instruction", instruction.text}, {module == ModuleId::none ? "index" : "address", offset}});
    }
    for (const auto& [place, inner] : line.inlined) {
      const auto& [function, path, number] = place;
      const SourceFile* file = find_source(function, path);
      std::string text = file == nullptr ? "" : file->line(number);
      text.erase(0, text.find_first_not_of(' '));
      const std::string callee =
          shorten(printable(profile_[profile_[function].name]), terminal_.columns / 4, Cut::middle);
      add(inner.cost, "",
          {text, Style::plain,
           fmt::format("{}↳ {} {}  ", indent, callee, place_label(base_name(profile_[path]), number))});
      add_json(place, inner.cost, depth, source_field(text));
      add_beneath(place, inner, indent + "  ", depth + 1);
    }
  }

  const Profile& profile_;
  const Row& row_;
  const AnnotateOptions& options_;
  SourceFinder& sources_;
  int64_t total_;
  Terminal terminal_;
  Json* json_;
  bool folded_ = false;
  Bodies bodies_;
  LineTree tree_;
  LineClasses classes_;
  TextTable table_;
  std::set<std::string> warnings_;
};

std::string list_matches(const Profile& profile, const std::vector<Row>& rows, const std::string& wanted,
                         int64_t total, Terminal terminal) {
  TextTable table({{"self", number}, {"total", number}, {"function", name}, {"where", path}});
  for (const Row& row : rows) {
    table.add({share_cell(row.cost.self, total),
               share_cell(row.cost.total, total),
               {row.name},
               {place_of(row, profile, terminal), Style::faint}});
  }
  const std::string head = fmt::format("{} functions match '{}'; name one of them:", rows.size(), wanted);
  return "\n" + paragraph(head, Style::plain, terminal) + table.render(terminal);
}

std::string annotation_json(const Analysis& analysis, const std::vector<Row>& functions,
                            const AnnotateOptions& options, SourceFinder& sources) {
  Json json = json_head(analysis.profile, analysis.overview);
  Overview remarks = analysis.overview;
  Json rows = Json::array();
  for (const Row& function : functions) {
    json["functions"].push_back(json_row(function, analysis.profile));
    if (json["functions"].size() > kMostFunctionsOfOneName) continue;
    const Listing listing(analysis, function, options, sources, {}, &rows);
    remarks.warnings.insert(remarks.warnings.end(), listing.warnings().begin(), listing.warnings().end());
  }
  JsonReport report(std::move(json), remarks);
  for (const Json& row : rows) {
    const std::string fields = json_text(row);
    report.add_row(std::string_view(fields).substr(1, fields.size() - 2));
  }
  return std::move(report).finish();
}

}  // namespace

std::string render_annotation(const Selection& selection, const AnnotateOptions& options,
                              const Terminal& terminal) {
  const Profile& profile = selection.profile;
  SourceFinder sources(selection, {options.source_trees});
  if (profile.samples.empty() && !selection.filtered) {
    if (is_in_bytes(profile)) fail("nothing to annotate: it has 0 B {}", what_bytes_are(profile.header));
    if (has_any_sample(profile)) fail("nothing to annotate: it has no samples of time; try --event alloc");
  }
  const std::vector<Row> rows = functions_called(profile, options.name);
  const Analysis analysis(selection);
  if (options.json) return annotation_json(analysis, rows, options, sources);
  const Overview& overview = analysis.overview;
  std::string text = render(overview, terminal);
  if (std::ranges::any_of(rows, [&](const Row& row) { return row.name != rows[0].name; })) {
    return text + list_matches(profile, rows, options.name, overview.whole, terminal);
  }
  // Only a screen is too narrow for a line of source.
  Terminal room = terminal;
  if (!terminal.is_screen) room.columns = Terminal::kUnlimited;
  for (size_t i = 0; i < std::min(rows.size(), kMostFunctionsOfOneName); ++i) {
    text += "\n" + Listing(analysis, rows[i], options, sources, room).render();
  }
  if (rows.size() <= kMostFunctionsOfOneName) return text;
  return fmt::format("{}\n({} more of that name)\n", text, rows.size() - kMostFunctionsOfOneName);
}

}  // namespace hotline
