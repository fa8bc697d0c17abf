#include "runtimes/kit/task_names.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace hotline::kit {
namespace {

constexpr std::string_view kId = ":id";
constexpr std::string_view kDigits = "0123456789";

// Cuts the first of the parts that `separators` divide off `text`, and leaves the separator.
std::string_view take_part(std::string_view& text, std::string_view separators) {
  const std::string_view part = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(part.size());
  return part;
}

bool is_vowel(char letter) {
  return std::string_view("aeiouy").find(absl::ascii_tolower(letter)) != std::string_view::npos;
}

// Whether letters can be spoken, as a word or as words in camel case. Random ones seldom can.
bool is_pronounceable(std::string_view letters) {
  constexpr size_t kLongestWord = 20;
  constexpr size_t kMostConsonants = 5;  // As in "healthcheck".
  constexpr size_t kLongestAcronym = 6;
  size_t words = 0;
  size_t abbreviations = 0;
  for (size_t at = 0; at < letters.size(); ++words) {
    const size_t start = at;
    while (at < letters.size() && absl::ascii_isupper(letters[at])) ++at;
    const bool is_acronym = at - start > 1;
    if (is_acronym && at < letters.size()) --at;  // That capital starts the next word, as in "HTTPClient".
    while (at < letters.size() && absl::ascii_islower(letters[at])) ++at;
    const std::string_view word = letters.substr(start, at - start);
    size_t consonants = 0;
    for (const char letter : word) {
      consonants = is_vowel(letter) ? 0 : consonants + 1;
      if (consonants > kMostConsonants && letters.size() > kLongestAcronym) return false;
    }
    if (word.empty() || word.size() > kLongestWord) return false;
    if (is_acronym || word.size() == 1 || std::ranges::none_of(word, is_vowel)) ++abbreviations;
  }
  return words <= 2 || letters.size() >= (2 + 2 * abbreviations) * words;
}

// Letters; or a term such as "v2", "sha256" or "i18n".
bool is_word(std::string_view part) {
  constexpr size_t kLongestNumber = 3;
  const size_t number = part.find_first_of(kDigits);
  const bool is_hex = std::ranges::all_of(part, absl::ascii_isxdigit);
  if (number == part.npos) return is_pronounceable(part) && !(is_hex && part.size() >= 8);
  const size_t end = std::min(part.find_first_not_of(kDigits, number), part.size());
  const size_t longest = is_hex ? 3 : end < part.size() ? 4 : 10;
  return end - number <= kLongestNumber && end - number < part.size() && part.size() <= longest &&
         is_pronounceable(part.substr(0, number)) && is_pronounceable(part.substr(end));
}

// Half of a random token's letters are capitals, and few of a long phrase's.
bool has_random_case(std::string_view text) {
  constexpr ptrdiff_t kPhrase = 14;
  const ptrdiff_t upper = std::ranges::count_if(text, absl::ascii_isupper);
  const ptrdiff_t lower = std::ranges::count_if(text, absl::ascii_islower);
  return upper + lower >= kPhrase && lower > 0 && 3 * upper > 2 * lower;
}

bool is_made_of_words(std::string_view text) {
  if (has_random_case(text)) return false;
  for (;; text.remove_prefix(1)) {
    if (!is_word(take_part(text, "-_.:"))) return false;
    if (text.empty()) return true;
  }
}

std::string_view path_of(std::string_view uri) {
  uri = uri.substr(0, uri.find_first_of("?#"));
  const size_t scheme_end = uri.find("://");
  if (uri.starts_with('/') || scheme_end == uri.npos) return uri;
  const size_t path = uri.find('/', scheme_end + 3);
  return path == uri.npos ? "/" : uri.substr(path);
}

}  // namespace

std::string task_of_uri(std::string_view uri) {
  std::string task;
  for (std::string_view rest = path_of(uri);; rest.remove_prefix(1)) {
    const std::string_view segment = take_part(rest, "/");
    task += segment == "*" || is_made_of_words(segment) ? segment : kId;
    if (rest.empty()) return task;
    task += '/';
  }
}

std::string task_of_name(std::string_view name) {
  constexpr size_t kLongestSmallNumber = 5;  // Such as a port's.
  for (std::string_view rest = name;; rest.remove_prefix(1)) {
    const size_t start = name.size() - rest.size();
    const std::string_view part = take_part(rest, "_ /");
    // A number may end a longer name, as in "Pool.Worker-12".
    const std::string_view words = part.substr(0, part.find_last_not_of(kDigits) + 1);
    const bool is_numbered = part.size() - words.size() <= kLongestSmallNumber && is_made_of_words(words) &&
                             (words.empty() || !std::ranges::all_of(part, absl::ascii_isxdigit));
    if (!is_numbered && !is_made_of_words(part)) return std::string(name.substr(0, start)).append(kId);
    if (rest.empty()) return std::string(name);
  }
}

}  // namespace hotline::kit
