#include "runtimes/beam/terms/names.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace hotline::beam {
namespace {

constexpr std::string_view kElixirPrefix = "Elixir.";

bool is_one_of(std::string_view word, std::string_view spaced_words) {
  return word.find(' ') == std::string_view::npos &&
         spaced_words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_word_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }

std::string quoted(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char c : text) {
    if (c == quote || c == '\\') result += '\\';
    result += c;
  }
  return result + quote;
}

// Erlang's letters are those of Latin-1.
bool is_plain_erlang_atom(std::string_view atom) {
  constexpr std::string_view kReserved =
      " after and andalso band begin bnot bor bsl bsr bxor case catch cond div else end fun if let maybe not "
      "of or orelse receive rem try when xor ";
  for (size_t i = 0; i < atom.size(); ++i) {
    const bool first = i == 0;
    if (atom[i] == '\xc3' && i + 1 < atom.size()) {
      const unsigned letter = static_cast<uint8_t>(atom[++i]) + 0x40;
      if (letter == 0xd7 || letter == 0xf7 || (first && letter < 0xdf)) return false;
    } else if (first ? !absl::ascii_islower(atom[i]) : !is_word_character(atom[i]) && atom[i] != '@') {
      return false;
    }
  }
  return !atom.empty() && !is_one_of(atom, kReserved);
}

std::string erlang_atom(std::string_view atom) {
  return is_plain_erlang_atom(atom) ? std::string(atom) : quoted(atom, '\'');
}

bool is_elixir_alias(std::string_view alias) {
  bool at_start = true;
  for (const char c : alias) {
    if (at_start ? !absl::ascii_isupper(c) : !is_word_character(c) && c != '.') return false;
    at_start = c == '.';
  }
  return !at_start;
}

std::string elixir_module(std::string_view atom) {
  const std::string_view alias = atom.substr(kElixirPrefix.size());
  return is_elixir_alias(alias) ? std::string(alias) : ":" + quoted(atom, '"');
}

std::string elixir_function(std::string_view name) {
  constexpr std::string_view kOperators =
      " + - * / ++ -- ** <> == != === !== < > <= >= && || ! @ =~ |> .. &&& ||| ^^^ ~~~ <<< >>> <~ ~> <<~ ~>> "
      "<~> <|> +++ --- ";
  const std::string_view stem = name.substr(0, name.size() - (name.ends_with('?') || name.ends_with('!')));
  const bool is_identifier =
      !stem.empty() && !absl::ascii_isupper(stem[0]) && !absl::ascii_isdigit(stem[0]) &&
      std::ranges::all_of(stem, [](char c) { return is_word_character(c) || (c & 0x80); });
  return is_identifier || is_one_of(name, kOperators) ? std::string(name) : quoted(name, '"');
}

// The compiler names a closure "-PARENT/ARITY-KIND-NUMBER-"; this gives "PARENT/ARITY".
std::optional<std::string> closure_parent(std::string_view name) {
  const size_t slash = name.rfind('/');
  if (!name.starts_with('-') || !name.ends_with('-') || slash == std::string_view::npos) return std::nullopt;
  const std::string_view tail = name.substr(slash);
  if (std::ranges::count(tail, '-') != 3) return std::nullopt;
  return elixir_function(name.substr(1, slash - 1)).append(tail.substr(0, tail.find('-')));
}

}  // namespace

std::string atom_name(std::string_view atom) {
  return atom.starts_with(kElixirPrefix) ? elixir_module(atom) : erlang_atom(atom);
}

std::string function_name(std::string_view module, std::string_view function, unsigned arity) {
  if (!module.starts_with(kElixirPrefix)) {
    return fmt::format("{}:{}/{}", erlang_atom(module), erlang_atom(function), arity);
  }
  if (const auto parent = closure_parent(function)) {
    return fmt::format("anonymous fn/{} in {}.{}", arity, elixir_module(module), *parent);
  }
  return fmt::format("{}.{}/{}", elixir_module(module), elixir_function(function), arity);
}

std::string pid_name(Term pid, const Release& release, uint64_t table_size) {
  uint64_t data = static_cast<uint32_t>(pid) >> 4;
  if (release.pids_are_permuted) {
    // The low bits are an index into the table, rotated so that neighbours share no cache line.
    constexpr int kRotation = 3;
    const uint64_t index = (pid >> 4) % table_size;
    data = (pid >> 4) - index + (index >> kRotation) + index % (1 << kRotation) * (table_size >> kRotation);
  }
  return fmt::format("<0.{}.{}>", data % (uint64_t{1} << release.pid_number_bits),
                     data >> release.pid_number_bits);
}

}  // namespace hotline::beam
