#include "report/source/excerpt.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace hotline {
namespace {

constexpr uint32_t kLongestWholeFunction = 200;
constexpr uint32_t kContextLines = 4;
// A JVM knows only where a method's first statement is.
constexpr uint32_t kLongestDeclaration = 10;

// What the declaration calls it: "find" for "ns::Table<int>::find(int)", "foldl" for "lists:foldl/3".
std::string declared_name(std::string_view name) {
  std::string bare;
  int depth = 0;
  for (const char each : name) {
    if (each == '<' || each == '(') ++depth;
    if (depth == 0) bare += each;
    if (each == '>' || each == ')') depth = std::max(depth - 1, 0);
  }
  static const RE2 last_word(R"((?:^|[ .:\\$~])([\pL_][\pL\d_]*)[?!.]?(?:/\d+)?(?: const)?$)");
  std::string word;
  RE2::PartialMatch(bare, last_word, &word);
  return word;
}

size_t indent_of(const std::string& line) { return line.find_first_not_of(' '); }

// 0 if it is not found.
uint32_t find_declaration(const SourceFile& file, const std::string& name, uint32_t start_line,
                          uint32_t first_known) {
  if (name.empty()) return 0;
  const RE2 mention(R"((?:^|\W))" + RE2::QuoteMeta(name) + R"([?!]?\s*(?:[(<]|do\b|$))", RE2::Quiet);
  const uint32_t from = start_line == 0 ? first_known : std::min(start_line, first_known);
  const uint32_t reach = start_line == 0 ? kLongestWholeFunction : kLongestDeclaration;
  const size_t inner = indent_of(file.line(first_known));
  for (uint32_t number = from; number > 0 && from - number <= reach; --number) {
    const std::string line = file.line(number);
    const bool may_declare = indent_of(line) < inner || (number == start_line && number < first_known);
    if (may_declare && RE2::PartialMatch(line, mention)) return number;
  }
  // Only now, since the first statement may well be a recursive call.
  return RE2::PartialMatch(file.line(from), mention) ? from : 0;
}

// An Erlang function has clauses, which begin with its name; all but the last end with a semicolon.
uint32_t first_clause(const SourceFile& file, const std::string& head, uint32_t clause) {
  if (!file.line(clause).starts_with(head)) return clause;
  for (uint32_t number = clause - 1; number > 0 && clause - number < kLongestWholeFunction; --number) {
    const std::string line = file.line(number);
    if (number == clause - 1 && !line.ends_with(';')) break;
    if (line.starts_with(head)) clause = number;
  }
  return clause;
}

// Goes by indentation, which needs no parser for each language, and rather stops short than runs over.
uint32_t find_end(const SourceFile& file, const std::string& head, uint32_t declaration,
                  uint32_t last_known) {
  const size_t outer = indent_of(file.line(declaration));
  const auto closes = [&](const std::string& line) {
    return indent_of(line) == outer &&
           (line[outer] == '}' || line.ends_with('}') || line.substr(outer) == "end");
  };
  uint32_t end = last_known;
  for (uint32_t number = last_known; number <= file.line_count(); ++number) {
    const std::string line = file.line(number);
    if (closes(line)) return number;
    if (number == last_known || line.empty() || line[0] == '#') continue;
    const bool is_clause = line.starts_with(head) && file.line(number - 1).ends_with(';');
    if (indent_of(line) <= outer && line.substr(indent_of(line)) != "{" && !is_clause) break;
    end = number;
  }
  return end;
}

}  // namespace

std::set<uint32_t> excerpt(const SourceFile& file, std::string_view function_name, uint32_t start_line,
                           const KnownLines& known) {
  std::set<uint32_t> own = known.with_code;
  own.insert(known.sampled.begin(), known.sampled.end());
  std::erase_if(own, [&](uint32_t line) { return line == 0 || line > file.line_count(); });
  if (own.empty()) return {};

  // Lines above the declaration come from elsewhere, such as a macro or a field's initialiser.
  const auto first = own.lower_bound(start_line);
  const bool is_top_level = base_name(function_name) == base_name(file.path());
  const std::string name = is_top_level ? "" : declared_name(function_name);
  uint32_t declaration = first == own.end() ? 0 : find_declaration(file, name, start_line, *first);
  if (declaration != 0) {
    declaration = first_clause(file, name + "(", declaration);
    const uint32_t end = find_end(file, name + "(", declaration, *own.rbegin());
    for (uint32_t line = declaration; line <= end; ++line) own.insert(line);
    if (end - declaration < kLongestWholeFunction) return own;
  }
  std::erase_if(own, [&](uint32_t line) {
    const auto near = known.sampled.lower_bound(std::max(line, kContextLines) - kContextLines);
    return line != declaration && (near == known.sampled.end() || *near > line + kContextLines);
  });
  return own;
}

}  // namespace hotline
