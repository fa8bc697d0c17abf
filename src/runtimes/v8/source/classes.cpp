#include "runtimes/v8/source/classes.h"

#include <algorithm>
#include <array>
#include <optional>

namespace hotline::v8 {
namespace {

bool is_in_word(char each) {
  static constexpr auto kWordBytes = [] {
    std::array<bool, 256> bytes{};
    for (int i = 0; i < 256; ++i)
      bytes[i] =
          i >= 128 || i == '_' || i == '$' || (i >= '0' && i <= '9') || ((i | 32) >= 'a' && (i | 32) <= 'z');
    return bytes;
  }();
  return kWordBytes[static_cast<uint8_t>(each)];
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

// Splits JavaScript into tokens, just well enough to pair its brackets.
class ClassScanner {
 public:
  ClassScanner(std::string_view source, Classes& classes) : source_(source), classes_(classes) {}

  // Whether the brackets paired.
  bool run() {
    if (source_.starts_with("#!")) skip_past("\n");
    while (at_ < source_.size()) {
      const size_t start = at_;
      const char first = source_[at_++];
      if (first <= ' ' && first >= 0) continue;
      if (is_in_word(first)) {
        while (is_in_word(peek())) ++at_;
      } else if (first == '/' && (peek() == '/' || peek() == '*')) {
        skip_past(source_[at_++] == '/' ? "\n" : "*/");
        continue;
      } else if (!take_symbol(first)) {
        return false;
      }
      note(source_.substr(start, at_ - start));
    }
    return open_.empty();
  }

 private:
  static constexpr size_t kDeepest = 4096;
  static constexpr size_t kLongestName = 256;

  struct Bracket {
    char closer;                   // A backquote for the "${" of a template.
    bool ends_head;                // As in "if (...)", after which a statement starts.
    std::optional<uint32_t> name;  // For a class's body.
    uint32_t stretch_start;
  };
  struct Heading {
    size_t depth;
    std::string_view name;
    int words = 0;  // Since "class".
  };

  char peek() const { return at_ < source_.size() ? source_[at_] : '\0'; }
  void skip_past(std::string_view end) {
    at_ = std::min(source_.find(end, at_), source_.size()) + end.size();
  }

  // Follows "class Name extends ...", and "Name = class".
  void note(std::string_view token) {
    if (heading_ && heading_->words++ == 0) {
      if (!is_in_word(token[0])) {
        heading_.reset();  // It was the name of a property.
      } else if (token != "extends" && (heading_->name.empty() || !token.starts_with('_'))) {
        heading_->name = token;  // Compilers write "Cart = class _Cart".
      }
    }
    if (token == "class" && last_ != ".")
      heading_ = {open_.size(), last_ == "=" && is_in_word(before_last_[0]) ? before_last_ : ""};
    before_last_ = std::exchange(last_, token);
  }

  bool starts_expression() const {
    if (last_ == ")") return ended_head_;
    if (is_in_word(last_[0])) {
      return before_last_ != "." &&
             is_among(last_, {"return", "typeof", "case", "in", "of", "void", "delete", "else", "do", "throw",
                              "yield", "await", "instanceof", "new"});
    }
    const bool follows_step =
        (last_ == "+" || last_ == "-") && before_last_.end() == last_.begin() && before_last_ == last_;
    return last_.size() == 1 && last_ != "]" && !follows_step;
  }

  bool take_symbol(char first) {
    switch (first) {
      case '"':
      case '\'':
        return skip_literal(first);
      case '/':
        return !starts_expression() || skip_literal(first);
      case '`':
        return skip_template();
      case '(':
        return open(')');
      case '[':
        return open(']');
      case '{':
        return open('}');
      case ')':
      case ']':
      case '}':
        return close(first);
      default:
        return true;
    }
  }

  // A string or a regular expression.
  bool skip_literal(char quote) {
    for (bool is_in_set = false; at_ < source_.size() && peek() != '\n';) {
      const char each = source_[at_++];
      if (each == '\\') at_ += source_.substr(at_).starts_with("\r\n") ? 2 : 1;
      if (each == quote && !is_in_set) return true;
      if (quote == '/' && (each == '[' || each == ']')) is_in_set = each == '[';
    }
    return false;
  }

  bool skip_template() {
    while (at_ < source_.size()) {
      const char each = source_[at_++];
      if (each == '\\') ++at_;
      if (each == '`') return true;
      if (each == '$' && peek() == '{') return ++at_, open('`');
    }
    return false;
  }

  void end_stretch() {
    if (open_.empty() || !open_.back().name) return;
    classes_.stretches_.push_back(
        {open_.back().stretch_start, static_cast<uint32_t>(at_), *open_.back().name});
  }

  bool open(char closer) {
    end_stretch();
    Bracket bracket{closer, closer == ')' && before_last_ != "." && is_among(last_, {"if", "while", "for"}),
                    std::nullopt, static_cast<uint32_t>(at_)};
    if (closer == '}' && heading_ && heading_->depth == open_.size()) {
      // The text has lost what was not ASCII.
      const std::string_view name = std::exchange(heading_, std::nullopt)->name;
      if (name.size() <= kLongestName && std::ranges::all_of(name, [](char each) { return each > 0; })) {
        bracket.name = classes_.names_.size();
        classes_.names_.emplace_back(name);
      }
    }
    open_.push_back(bracket);
    return open_.size() < kDeepest;
  }

  bool close(char closer) {
    if (open_.empty()) return false;
    end_stretch();
    const Bracket bracket = open_.back();
    open_.pop_back();
    if (!open_.empty()) open_.back().stretch_start = at_;
    ended_head_ = bracket.ends_head;
    return closer == '}' && bracket.closer == '`' ? skip_template() : closer == bracket.closer;
  }

  std::string_view source_;
  Classes& classes_;
  size_t at_ = 0;
  std::vector<Bracket> open_;
  std::optional<Heading> heading_;
  std::string_view last_ = ";";
  std::string_view before_last_ = ";";
  bool ended_head_ = false;
};

Classes::Classes(std::string_view source) {
  if (!ClassScanner(source, *this).run()) stretches_.clear();
}

std::string_view Classes::around(uint32_t position) const {
  const auto after = std::ranges::upper_bound(stretches_, position, {}, &Stretch::start);
  if (after == stretches_.begin() || position >= after[-1].end) return {};
  return names_[after[-1].name];
}

}  // namespace hotline::v8
