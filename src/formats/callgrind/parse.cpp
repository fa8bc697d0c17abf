#include "formats/callgrind/parse.h"

#include <absl/strings/ascii.h>

#include <charconv>

#include "base/error.h"
#include "formats/common/imported.h"
#include "formats/common/lines.h"
#include "profile/weight.h"

namespace hotline::callgrind {
namespace {

using RoutineId = Summary::RoutineId;

constexpr size_t kMostEvents = 64;

// In decimal, or after "0x" in hexadecimal. Addresses need all 64 bits.
int64_t number_of(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  std::string_view digits = word.substr(is_negative || word.starts_with('+') ? 1 : 0);
  const bool is_hex = digits.starts_with("0x");
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.begin() + (is_hex ? 2 : 0), digits.end(), value, is_hex ? 16 : 10);
  if (error != std::errc{} || end != digits.end()) fail("'{}' is no number", word.substr(0, 40));
  return static_cast<int64_t>(is_negative ? -value : value);
}

// "(3) name" the first time, then "(3)".
class Names {
 public:
  std::string_view read(std::string_view text) {
    const size_t close = text.find(')');
    if (text.size() < 3 || text[0] != '(' || !absl::ascii_isdigit(text[1]) || close == text.npos) return text;
    const int64_t id = number_of(text.substr(1, close - 1));
    if (const std::string_view name = trimmed(text.substr(close + 1)); !name.empty())
      return names_[id] = name;
    const auto found = names_.find(id);
    if (found == names_.end()) fail("the name ({}) was never given", id);
    return found->second;
  }

 private:
  absl::flat_hash_map<int64_t, std::string_view> names_;
};

class Parser {
 public:
  Summary run(std::string_view text) {
    const char* at = text.begin();
    size_t line_number = 0;
    try {
      for_each_line(text, [&](std::string_view line, size_t number) {
        at = line.begin();
        line_number = number;
        add_line(line);
      });
      at = text.end();
      // Both write a last line with the sum.
      const bool needs_sum =
          summary_.creator.starts_with("callgrind") || summary_.creator.starts_with("xdebug");
      if (call_pending_ || (needs_sum && !has_last_sum_))
        fail("the file is cut short, or is still being written");
    } catch (const Error& error) {
      summary_.damage = damage_at(at - text.begin(), fmt::format("line {}: {}", line_number, error.what()));
    }
    return std::move(summary_);
  }

 private:
  void add_line(std::string_view line) {
    if (line[0] == '#') return;
    const bool has_begun = !summary_.events.empty();
    if (has_begun && (absl::ascii_isdigit(line[0]) || line[0] == '+' || line[0] == '-' || line[0] == '*'))
      return add_costs(line);
    const size_t mark = line.find_first_of("=:");
    if (mark == line.npos && has_begun) fail("this is no line of a Callgrind file");
    if (mark == line.npos) return;
    const std::string_view value = trimmed(line.substr(mark + 1));
    line[mark] == '=' ? add_place(line.substr(0, mark), value) : add_header(line.substr(0, mark), value);
  }

  void add_header(std::string_view key, std::string_view value) {
    if (key == "creator") summary_.creator = value;
    if (key == "cmd") summary_.program = take_word(value);  // Its arguments may be secrets.
    if (key == "pid") summary_.pid = number_of(value);
    if (key == "events") read_events(value);
    if (key == "positions") {
      positions_ = 0;
      line_position_.reset();
      for (std::string_view word; !(word = take_word(value)).empty(); ++positions_) {
        if (word == "line") line_position_ = positions_;
      }
    }
    if (key == "totals" && number_of(take_word(value)) != std::exchange(part_total_, 0))
      fail("the costs do not add up to these totals");
    has_last_sum_ |= key == "totals" || (key == "summary" && summary_.creator.starts_with("xdebug"));
  }

  void read_events(std::string_view value) {
    std::vector<std::string> events;
    for (std::string_view word; !(word = take_word(value)).empty();) {
      if (events.size() == kMostEvents) fail("it has more than the limit of {} events", kMostEvents);
      events.emplace_back(word);
    }
    if (!summary_.events.empty() && events != summary_.events)
      fail("this part has other events than the first");
    summary_.events = std::move(events);
    part_total_ = 0;
    has_last_sum_ = false;
  }

  void add_place(std::string_view key, std::string_view value) {
    if (key == "fn") {
      routine_ = routine_named(functions_.read(value), routine_file_, object_);
      file_ = routine_file_;
    } else if (key == "fl") {
      file_ = routine_file_ = files_.read(value);
    } else if (key == "fi" || key == "fe") {
      file_ = files_.read(value);
    } else if (key == "ob") {
      object_ = objects_.read(value);
    } else if (key == "cfn") {
      callee_name_ = functions_.read(value);
    } else if (key == "cfi" || key == "cfl") {
      callee_file_ = files_.read(value);
    } else if (key == "cob") {
      callee_object_ = objects_.read(value);
    } else if (key == "calls") {
      add_call(value);
    } else if (key == "jfi" || key == "jfn") {
      (key == "jfi" ? files_ : functions_).read(value);
    }
  }

  void add_call(std::string_view value) {
    callee_ = routine_named(callee_name_, std::exchange(callee_file_, {}).value_or(file_),
                            std::exchange(callee_object_, {}).value_or(object_));
    summary_.routines[callee_].calls += number_of(take_word(value));
    call_pending_ = true;
  }

  RoutineId routine_named(std::string_view name, std::string_view file, std::string_view object) {
    RoutineId& id = routine_ids_[{name, file, object}];
    if (id == RoutineId::none) id = summary_.routines.add({name, file, object});
    return id;
  }

  void add_costs(std::string_view line) {
    for (size_t i = 0; i < positions_; ++i) {
      const std::string_view word = take_word(line);
      const uint64_t position = word == "*" ? 0 : number_of(word);
      const bool is_relative = word[0] == '*' || word[0] == '+' || word[0] == '-';
      if (i == line_position_) line_ = static_cast<uint32_t>(position) + (is_relative ? line_ : 0);
    }
    const RoutineId callee = std::exchange(call_pending_, false) ? callee_ : RoutineId::none;
    costs_.clear();
    for (std::string_view word; !(word = take_word(line)).empty();) {
      if (costs_.size() == summary_.events.size()) fail("there are more costs than events");
      costs_.push_back(word == "." ? 0 : number_of(word));
      add_weight(total_weight_, costs_.back());
    }
    if (costs_.empty()) return;  // As after a jump.
    if (routine_ == RoutineId::none) fail("there are costs before any function");
    const auto [entry, is_new] =
        entry_indexes_.try_emplace({routine_, file_.data(), line_, callee}, summary_.entries.size());
    if (is_new)
      summary_.entries.push_back(
          {routine_, file_, line_, callee, std::vector<int64_t>(summary_.events.size())});
    for (size_t i = 0; i < costs_.size(); ++i) summary_.entries[entry->second].costs[i] += costs_[i];
    if (callee == RoutineId::none) part_total_ += costs_[0];
  }

  Summary summary_;
  Names functions_;
  Names files_;
  Names objects_;
  absl::flat_hash_map<std::array<std::string_view, 3>, RoutineId> routine_ids_;
  absl::flat_hash_map<std::tuple<RoutineId, const void*, uint32_t, RoutineId>, size_t> entry_indexes_;

  size_t positions_ = 1;
  std::optional<size_t> line_position_ = 0;
  uint32_t line_ = 0;
  std::string_view object_;
  std::string_view routine_file_;
  std::string_view file_;  // Another than the routine's, where code was inlined.
  RoutineId routine_{};
  std::string_view callee_name_;
  std::optional<std::string_view> callee_file_;
  std::optional<std::string_view> callee_object_;
  RoutineId callee_{};
  bool call_pending_ = false;  // The next costs are the call's.
  std::vector<int64_t> costs_;
  int64_t total_weight_ = 0;
  int64_t part_total_ = 0;
  bool has_last_sum_ = false;
};

}  // namespace

Summary parse(std::string_view text) { return Parser().run(text); }

}  // namespace hotline::callgrind
