#include "formats/folded/read.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "formats/common/imported.h"
#include "formats/common/lines.h"
#include "profile/outcome.h"
#include "profile/weight.h"

namespace hotline {
namespace {

constexpr size_t kMostTitleLines = 10;
constexpr std::string_view kBlanks = " \t";

struct StackLine {
  std::string_view frames;
  int64_t weight = 0;
  bool rounded = false;
};

std::optional<StackLine> parse_line(std::string_view line) {
  const size_t gap = line.find_last_of(kBlanks);
  if (gap == std::string_view::npos || is_folded_comment(line)) return std::nullopt;
  StackLine parsed{.frames = trimmed(line.substr(0, gap))};
  const char* count = line.begin() + gap + 1;
  const auto [stop, error] = std::from_chars(count, line.end(), parsed.weight);
  if (error != std::errc{}) return std::nullopt;
  if (stop == line.end()) return parsed;
  // A fraction, or awk's "1e+06". This type holds every 64-bit integer exactly.
  long double exact = 0;
  const std::from_chars_result read = std::from_chars(count, line.end(), exact);
  if (read.ec != std::errc{} || read.ptr != line.end() || std::abs(exact) >= INT64_MAX) return std::nullopt;
  parsed.weight = std::llround(exact);
  parsed.rounded = parsed.weight != exact;
  return parsed;
}

// Prose and source code also have lines that end in a number, so one such line is not enough.
bool is_folded(Bytes bytes) {
  std::string storage;
  const std::string_view text = text_that_decides(bytes, storage);
  size_t stacks = 0;
  size_t others = 0;
  bool saw_frames = false;
  for_each_line(text, [&](std::string_view line, size_t /*number*/) {
    const bool is_cut_by_us = bytes.size() > kBytesThatDecide && line.size() > text.size() / 2;
    const bool is_stack = parse_line(line) || (is_cut_by_us && line.find(';') != std::string_view::npos);
    stacks += is_stack;
    others += !is_stack && !is_folded_comment(line);
    saw_frames |= is_stack && line.find(';') != std::string_view::npos;
  });
  return stacks > 0 && stacks * (saw_frames ? 10 : 1) >= others;
}

// "Profile of build", unlike the name of a function or of a thread such as "VM Periodic Task Thread".
bool reads_as_prose(std::string_view text) {
  if (text.find_first_of("([<") != text.npos) return false;
  const std::vector<std::string> words = absl::StrSplit(std::string(text), ' ');
  return std::any_of(words.begin() + 1, words.end(), [](const std::string& word) {
    return word.size() > 1 && std::ranges::all_of(word, absl::ascii_islower);
  });
}

// What precedes the first line with several frames may be a heading, even if it ends in a number.
std::vector<size_t> title_lines(std::string_view text) {
  const size_t first_stack = text.find(';');
  if (first_stack == text.npos) return {};
  std::vector<std::pair<std::string_view, size_t>> lines;
  for_each_line(text.substr(0, std::min(first_stack + 1, kBytesThatDecide)),
                [&](std::string_view line, size_t number) { lines.emplace_back(line, number); });
  std::vector<size_t> titles;
  for (size_t i = 0; i + 1 < lines.size() && titles.size() < kMostTitleLines; ++i) {
    const auto [line, number] = lines[i];
    if (is_folded_comment(line)) continue;
    const std::optional<StackLine> parsed = parse_line(line);
    const bool stands_apart = lines[i + 1].second > number + 1 && line.find_first_of("([<") == line.npos &&
                              absl::ascii_isupper(line.front()) &&
                              text.substr(first_stack).find("\n\n") == text.npos;
    const bool is_title = reads_as_prose(parsed ? parsed->frames : line) || stands_apart ||
                          (!parsed && !absl::ascii_isdigit(line.back()));
    if (!is_title || (parsed && text.find(std::string(parsed->frames) + ';') != text.npos)) break;
    titles.push_back(number);
  }
  return titles;
}

// difffolded.pl writes two counts on every line: before and after.
bool is_differential(std::string_view text) {
  size_t with_two = 0;
  size_t with_one = 0;
  const auto count = [&](std::string_view line, size_t /*number*/) {
    if (const auto parsed = parse_line(line); parsed && line.find(';') != line.npos)
      ++(ends_in_count(parsed->frames) ? with_two : with_one);
  };
  const std::string_view start = text.substr(0, kBytesThatDecide);
  for_each_line(start.size() < text.size() ? start.substr(0, start.find_last_of("\r\n") + 1) : text, count);
  return with_two > 1 && with_one == 0;
}

struct FrameText {
  std::string_view name;
  std::string_view file;
  uint32_t line = 0;
};

// "mix (hash.c:12)", as we and py-spy write it. Any other text is all name.
FrameText split_off_line(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (!text.ends_with(')') || colon == std::string_view::npos || text[colon + 1] == '0') return {text};
  uint32_t line = 0;
  const auto [stop, error] = std::from_chars(text.begin() + colon + 1, text.end(), line);
  if (error != std::errc{} || stop + 1 != text.end()) return {text};
  size_t open = colon;
  for (int depth = 1; depth > 0 && open > 0;) {  // A path may have brackets of its own.
    --open;
    depth += (text[open] == ')') - (text[open] == '(');
  }
  if (open < 2 || text[open - 1] != ' ') return {text};
  return {text.substr(0, open - 1), text.substr(open + 1, colon - open - 1), line};
}

class FoldedReader {
 public:
  explicit FoldedReader(const OpenOptions& options) : lines_from_names_(options.lines_from_names) {}

  ReadResult read(std::string_view text) {
    builder_.profile().header.capture = "folded";
    titles_ = title_lines(text);
    is_differential_ = is_differential(text);
    if (is_differential_) builder_.note("each line has two counts, before and after; this is after");
    std::string damage;
    try {
      for_each_line(text, [&](std::string_view line, size_t number) { add_line(line, number); });
    } catch (const Error& error) {
      damage = fmt::format("damaged at line {}: {}", line_number_, error.what());
    }
    if (skipped_ > 0) {
      note_incomplete(builder_.profile(),
                      fmt::format("lines that are no stacks were skipped: {} of them, from line {} on",
                                  skipped_, first_skipped_));
    }
    if (comments_ > 0) builder_.note(fmt::format("comments were skipped: {} of them", comments_));
    if (rounded_ > 0) builder_.note(fmt::format("counts with a fraction were rounded: {} of them", rounded_));
    return {std::move(builder_.profile()), damage};
  }

 private:
  void add_line(std::string_view line, size_t number) {
    line_number_ = number;
    if (std::ranges::find(titles_, number) != titles_.end())
      return builder_.note(fmt::format("line {} is taken for a title: {}", number, line.substr(0, 100)));
    std::optional<StackLine> parsed = parse_line(line);
    if (!parsed) {
      if (is_folded_comment(line)) {
        ++comments_;
      } else if (skipped_++ == 0) {
        first_skipped_ = number;
      }
      return;
    }
    if (is_differential_ && ends_in_count(parsed->frames))
      parsed->frames = parse_line(parsed->frames)->frames;
    if (parsed->weight == total_weight_ && builder_.profile().samples.size() > 1 &&
        (parsed->frames == "Total" || parsed->frames == "TOTAL" || parsed->frames == "Total:")) {
      return builder_.note(fmt::format("line {} is taken for the sum of those before it", number));
    }
    rounded_ += parsed->rounded;
    add_weight(total_weight_, parsed->weight);
    if (parsed->weight == 0) return;
    builder_.profile().samples.push_back({.weight = parsed->weight, .stack = stack_of(parsed->frames)});
  }

  // Files are usually sorted, so most of a line's frames are those of the line before.
  StackId stack_of(std::string_view frames) {
    const size_t shared = std::ranges::mismatch(frames, previous_).in1 - frames.begin();
    while (!path_.empty() && path_.back().end >= shared) path_.pop_back();
    previous_ = frames;
    check_stack_count(builder_.profile());
    for (size_t start = path_.empty() ? 0 : path_.back().end + 1; start <= frames.size();) {
      const size_t end = std::min(frames.find(';', start), frames.size());
      // Some tools end every frame with a semicolon.
      if (start < frames.size()) {
        const StackId caller = path_.empty() ? StackId::none : path_.back().stack;
        path_.push_back({end, builder_.stack(caller, location_of(frames.substr(start, end - start)))});
        check_stack_depth(path_.size());
      }
      start = end + 1;
    }
    return path_.back().stack;
  }

  LocationId location_of(std::string_view text) {
    LocationId& id = locations_[text];
    if (id != LocationId::none) return id;
    if (text.empty()) text = "[unknown: no name]";
    const auto [name, path, line] = lines_from_names_ ? split_off_line(text) : FrameText{text};
    const StringId file = builder_.string(path);
    const FunctionId function = builder_.function(Function{builder_.string(name), file});
    return id = builder_.location(Location{.frames = {{function, file, line, kind_by_name(name)}}});
  }

  struct Step {
    size_t end;  // Of the frame's name in `previous_`.
    StackId stack;
  };

  bool lines_from_names_;
  bool is_differential_ = false;
  std::vector<size_t> titles_;
  ProfileBuilder builder_;
  absl::flat_hash_map<std::string_view, LocationId> locations_;
  std::string_view previous_;
  std::vector<Step> path_;
  int64_t total_weight_ = 0;
  size_t line_number_ = 0;
  size_t comments_ = 0;
  size_t skipped_ = 0;
  size_t first_skipped_ = 0;
  size_t rounded_ = 0;
};

ReadResult read_folded(const Input& input, const OpenOptions& options) {
  require_only_event({}, options);
  std::string storage;
  return FoldedReader(options).read(decoded_text(input.bytes(), storage));
}

}  // namespace

const Format kFoldedFormat{"folded stacks", is_folded, read_folded};

bool ends_in_count(std::string_view text) {
  const std::optional<StackLine> parsed = parse_line(text);
  return parsed && !parsed->frames.empty();
}

bool is_folded_comment(std::string_view line) { return line.starts_with("# ") || line.starts_with("// "); }

}  // namespace hotline
