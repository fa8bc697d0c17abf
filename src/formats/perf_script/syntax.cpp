#include "formats/perf_script/syntax.h"

#include <charconv>

#include "formats/common/lines.h"

namespace hotline::perf_script {
namespace {

constexpr std::string_view kInlined = " (inlined)";
constexpr size_t kPeriodWidth = 10;

template <typename Number>
std::optional<Number> number_in(std::string_view word, int base = 10) {
  Number value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value, base);
  return error == std::errc{} && end == word.end() ? std::optional(value) : std::nullopt;
}

// "2257.666160:"
std::optional<Nanoseconds> time_in(std::string_view word) {
  if (!word.ends_with(':')) return std::nullopt;
  const size_t point = word.find('.');
  if (point == word.npos) return std::nullopt;
  const std::string_view digits = word.substr(point + 1, word.size() - point - 2);
  const auto seconds = number_in<uint32_t>(word.substr(0, point));
  auto fraction = number_in<uint32_t>(digits);
  if (!seconds || !fraction || digits.size() > 9) return std::nullopt;
  for (size_t i = digits.size(); i < 9; ++i) *fraction *= 10;
  return *seconds * kSecond + *fraction;
}

std::string_view last_word(std::string_view text) {
  return {std::find_if(text.rbegin(), text.rend(), is_blank).base(), text.end()};
}

std::string_view without_last_word(std::string_view text) {
  return trimmed(text.substr(0, text.size() - last_word(text).size()));
}

// "4711" or "4710/4711". A thread that perf does not know is -1.
bool read_ids(std::string_view word, Heading& heading) {
  const size_t slash = word.find('/');
  const auto pid = slash == word.npos ? 0 : number_in<int32_t>(word.substr(0, slash));
  const auto tid = number_in<int32_t>(word.substr(slash + 1));
  if (!pid || !tid) return false;
  heading.pid = std::max(*pid, 0);
  heading.tid = std::max(*tid, 0);
  return true;
}

bool is_cpu(std::string_view word) {
  return word.starts_with('[') && word.ends_with(']') && number_in<int32_t>(word.substr(1, word.size() - 2));
}

// From the right, since a name may hold anything. True if there is an id.
bool read_thread(std::string_view text, Heading& heading) {
  text = trimmed(text);
  // -F +misc: the mode, as letters.
  if (const std::string_view before = last_word(without_last_word(text));
      last_word(text).find_first_not_of("KUHGgMES") == text.npos &&
      (is_cpu(before) || read_ids(before, heading))) {
    text = without_last_word(text);
  }
  if (is_cpu(last_word(text))) text = without_last_word(text);
  const bool has_ids = read_ids(last_word(text), heading);
  heading.thread = has_ids ? without_last_word(text) : text;
  return has_ids;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// Where the bracket opens that ends `text`. Both a path and a C++ name may have brackets of their own.
size_t opening_bracket(std::string_view text) {
  int depth = 0;
  for (size_t at = text.ends_with(')') ? text.size() : 0; at-- > 0;) {
    depth += (text[at] == ')') - (text[at] == '(');
    if (depth == 0) return at;
  }
  return text.npos;
}

}  // namespace

std::optional<Heading> parse_timed_heading(std::string_view line) {
  Heading heading;
  std::string_view rest = line;
  std::string_view word;
  while (!heading.time && !(word = take_word(rest)).empty()) heading.time = time_in(word);
  if (!heading.time) return std::nullopt;
  read_thread({line.begin(), word.begin()}, heading);

  std::string_view after = rest;
  word = take_word(after);
  // Without an event's name, a sampled address follows at once, and has its symbol after it.
  std::string_view later = after;
  if (const std::string_view next = take_word(later);
      next.empty() || next.ends_with(':') || number_in<uint64_t>(next, 16)) {
    heading.period = number_in<uint64_t>(word);
  }
  if (heading.period) {
    rest = after;
    word = take_word(after);
  }
  if (word.ends_with(':') || word.starts_with("PERF_RECORD_")) {
    heading.event = word.substr(0, word.size() - (word.ends_with(':') ? 1 : 0));
    rest = after;
  }
  heading.rest = trimmed(rest);
  return heading;
}

std::optional<Heading> parse_untimed_heading(std::string_view line) {
  Heading heading;
  std::string_view rest = line;
  std::string_view word = take_word(rest);
  while (!word.empty() && !word.ends_with(':')) word = take_word(rest);
  if (word.empty()) return read_thread(line, heading) ? std::optional(heading) : std::nullopt;
  heading.event = word.substr(0, word.size() - 1);
  heading.rest = trimmed(rest);
  std::string_view before = trimmed({line.begin(), word.begin()});
  // A lone number is the period if it has that column's width.
  const std::string_view earlier = without_last_word(before);
  if (Heading unused; before.size() - earlier.size() >= kPeriodWidth || read_thread(earlier, unused))
    heading.period = number_in<uint64_t>(last_word(before));
  return read_thread(heading.period ? earlier : before, heading) || heading.period ? std::optional(heading)
                                                                                   : std::nullopt;
}

std::optional<FrameLine> parse_frame(std::string_view line) {
  const auto address = number_in<uint64_t>(take_word(line), 16);
  if (!address) return std::nullopt;
  FrameLine frame{.address = *address, .inlined = take_suffix(line, kInlined)};
  if (const size_t open = opening_bracket(line); open != line.npos && open > 0 && is_blank(line[open - 1])) {
    frame.module = line.substr(open + 1, line.size() - open - 2);
    frame.names_module = true;
    line = line.substr(0, open);
  }
  line = trimmed(line);
  if (const size_t plus = line.rfind("+0x");
      plus != line.npos && number_in<uint64_t>(line.substr(plus + 3), 16))
    line = line.substr(0, plus);
  if (line != "[unknown]") frame.symbol = line;
  if (frame.module == "[unknown]") frame.module = {};
  return frame;
}

std::optional<SourceLine> parse_source(std::string_view line) {
  SourceLine source{.inlined = take_suffix(line, kInlined)};
  // Without debug information: "libc.so.6[27249]" or "main+75".
  if (line.ends_with(']') || number_in<uint64_t>(line.substr(line.rfind('+') + 1))) return source;
  const size_t colon = line.rfind(':');
  const auto number = colon == line.npos ? std::nullopt : number_in<uint32_t>(line.substr(colon + 1));
  if (!number) return std::nullopt;
  if (*number != 0 && !line.starts_with("??")) source = {line.substr(0, colon), *number, source.inlined};
  return source;
}

}  // namespace hotline::perf_script
