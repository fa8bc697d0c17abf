#include "report/annotate/annotate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "report/annotate/instructions.h"
#include "report/source/excerpt.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

using Cell = TextTable::Cell;
using enum TextTable::Kind;

constexpr size_t kMostFunctionsOfOneName = 20;

class Listing {
 public:
  Listing(const Profile& profile, const Row& row, const AnnotateOptions& options, SourceFinder& sources,
          int64_t total, const Terminal& terminal)
      : profile_(profile),
        row_(row),
        options_(options),
        sources_(sources),
        total_(total),
        terminal_(terminal),
        bodies_(bodies_of(profile)),
        tree_(line_tree(profile, row.function)),
        table_({{"self", number},
                {"total", number},
                {"waiting", number},
                {unit_title(profile), number},
                {"line", number},
                {"source", code}}) {}

  std::string render() {
    if (options_.instructions) {
      for (const std::string& why : describe_instructions(profile_, bodies_, tree_)) {
        warnings_.insert("no instructions: " + why);
      }
    }
    std::map<StringId, std::set<uint32_t>> sampled;
    for (const auto& each : tree_.lines) sampled[std::get<1>(each.first)].insert(std::get<2>(each.first));
    if (const auto own = sampled.extract(row_.file)) add_file(own.key(), own.mapped());
    for (const auto& [file, lines] : sampled) add_file(file, lines);

    std::string text =
        paragraph(row_.name, Style::bold, terminal_) + paragraph(costs(), Style::plain, terminal_);
    for (const std::string& warning : warnings_)
      text += paragraph("warning: " + warning, Style::warm, terminal_);
    return text + "\n" + table_.render(terminal_);
  }

 private:
  std::string costs() const {
    std::string text = place_of(row_, profile_, {.columns = Terminal::kUnlimited});
    text += fmt::format("{}self {} ({}), total {} ({})", text.empty() ? "" : ": ",
                        percent(row_.cost.self, total_), row_.cost.self, percent(row_.cost.total, total_),
                        row_.cost.total);
    return row_.calls == 0 ? text : fmt::format("{}, {} calls", text, row_.calls);
  }

  void add(const Cost& cost, std::string line, Cell text) {
    table_.add({share_cell(cost.self, total_),
                share_cell(cost.total, total_),
                waiting_cell(cost),
                {cost.self == 0 ? "" : std::to_string(cost.self)},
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
    } else {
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
      add(cost, line == 0 ? "" : std::to_string(line),
          line == 0 ? Cell{"[no line]", Style::faint} : Cell{text, cost.any() ? Style::bold : Style::plain});
      const size_t indent = text.empty() ? 0 : std::min<size_t>(text.find_first_not_of(' '), 12);
      if (found != tree_.lines.end()) add_beneath(found->second, std::string(indent + 2, ' '));
    }
  }

  void add_beneath(const LineTree::Line& line, const std::string& indent) {
    for (const auto& [position, instruction] : line.instructions) {
      if (!options_.instructions) break;
      const auto& [module, offset] = position;
      add(instruction.cost, "",
          {instruction.text, instruction.cost.any() ? Style::cool : Style::faint,
           module == ModuleId::none ? fmt::format("{}{:>4}: ", indent, offset)
                                    : fmt::format("{}{:x}: ", indent, offset)});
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
      add_beneath(inner, indent + "  ");
    }
  }

  const Profile& profile_;
  const Row& row_;
  const AnnotateOptions& options_;
  SourceFinder& sources_;
  int64_t total_;
  Terminal terminal_;
  Bodies bodies_;
  LineTree tree_;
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

}  // namespace

std::string render_annotation(const Selection& selection, const AnnotateOptions& options,
                              const Terminal& terminal) {
  const Profile& profile = selection.profile;
  SourceFinder sources(selection, {options.source_trees});
  const std::vector<Row> rows = functions_called(profile, options.name);
  const Overview overview = overview_of(selection);
  std::string text = render(overview, terminal);
  if (std::ranges::any_of(rows, [&](const Row& row) { return row.name != rows[0].name; })) {
    return text + list_matches(profile, rows, options.name, overview.whole, terminal);
  }
  // Only a screen is too narrow for a line of source.
  Terminal room = terminal;
  if (!terminal.is_screen) room.columns = Terminal::kUnlimited;
  for (size_t i = 0; i < std::min(rows.size(), kMostFunctionsOfOneName); ++i) {
    text += "\n" + Listing(profile, rows[i], options, sources, overview.whole, room).render();
  }
  if (rows.size() <= kMostFunctionsOfOneName) return text;
  return fmt::format("{}\n({} more of that name)\n", text, rows.size() - kMostFunctionsOfOneName);
}

}  // namespace hotline
