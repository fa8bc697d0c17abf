#include "binary/address_queries.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"
#include "base/prefetch.h"
#include "base/text.h"
#include "binary/symbolizer.h"

namespace hotline {
namespace {

constexpr size_t kQueryBlockSize = 1 << 18;
constexpr size_t kAnswerBlockSize = 1 << 16;
constexpr size_t kLongestQuotedQuery = 40;
constexpr const char* kQuerySeparators = " \t\r\n";

using Query = std::optional<uint64_t>;  // Nothing for a word that is no address.

Query parse_query(std::string_view word) {
  if (word.starts_with(kByteOrderMark)) word.remove_prefix(kByteOrderMark.size());
  uint64_t address = 0;
  return absl::SimpleHexAtoi({word.data(), word.size()}, &address) ? Query(address) : std::nullopt;
}

std::string not_an_address(std::string_view word) {
  return fmt::format("'{}' is not an address; give it in hexadecimal, such as 0x1f20",
                     word.substr(0, kLongestQuotedQuery));
}

// Names in C++ run to kilobytes, so this takes a word at a time.
bool is_plain_ascii(std::string_view text) {
  constexpr uint64_t kOnes = UINT64_MAX / 0xff;
  uint64_t flags = 0;
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    flags |= (word - kOnes * ' ') | (word + kOnes);  // The top bit of a byte below ' ' or above '~'.
  }
  return (flags & kOnes * 0x80) == 0 &&
         std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

void append_printable(std::string& out, std::string_view text) {
  if (is_plain_ascii(text)) {
    out += text.empty() ? "??" : text;
  } else {
    out += printable(text);
  }
}

void append_answer(std::string& out, const SiteFrames& frames) {
  if (frames.empty()) out += "??\n??:0\n";
  for (const SiteFrame& frame : frames) {
    append_printable(out, frame.kind == FrameKind::unknown ? std::string_view() : frame.function->name);
    out += '\n';
    append_printable(out, frame.source_file());
    out += ':';
    const fmt::format_int line(frame.line);
    out.append(line.data(), line.size());
    out += '\n';
  }
  out += '\n';
}

// One for each query.
std::vector<SiteFrames> answers_to(const std::vector<Query>& queries, const AddressNamer& name) {
  std::vector<uint64_t> addresses;
  for (const Query& query : queries) {
    if (query) addresses.push_back(*query);
  }
  std::vector<SiteFrames> named = name(addresses);
  std::vector<SiteFrames> answers;
  answers.reserve(queries.size());
  auto next = named.begin();
  for (const Query& query : queries) answers.push_back(query ? std::move(*next++) : SiteFrames{});
  return answers;
}

void print_answers(std::vector<SiteFrames> answers) {
  std::string out;
  for (size_t i = 0; i < answers.size(); ++i) {
    // Names lie all over memory, and those of C++ are long.
    if (i + 1 < answers.size()) {
      for (const SiteFrame& frame : answers[i + 1]) prefetch(as_bytes(frame.function->name));
    }
    append_answer(out, std::exchange(answers[i], {}));  // Freed while it is still in the cache.
    if (out.size() < kAnswerBlockSize && i + 1 < answers.size()) continue;
    write_all(STDOUT_FILENO, out, "standard output");
    out.clear();
  }
}

// Appends what has come on standard input. False at its end.
bool read_more_queries(std::string& pending) {
  const size_t kept = pending.size();
  pending.resize(kept + kQueryBlockSize);
  const ssize_t count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, &pending[kept], kQueryBlockSize));
  if (count < 0) fail_errno("cannot read standard input");
  pending.resize(kept + count);
  if (!pending.starts_with("\xff\xfe") && !pending.starts_with("\xfe\xff")) return count > 0;
  // UTF-16 is a saved file, so nobody waits for its answers one by one.
  const auto rest = read_to_end(STDIN_FILENO, MappedFile::kMaxPipeSize);
  if (!rest) fail_errno("cannot read standard input");
  std::string storage;
  pending = std::string(decoded_text(as_bytes(pending.append(*rest)), storage));
  return false;
}

bool answer_standard_input(const AddressNamer& name) {
  bool all_addresses = true;
  std::string pending;
  for (bool more = true; more;) {
    more = read_more_queries(pending);
    const size_t whole = more ? pending.find_last_of(kQuerySeparators) + 1 : pending.size();
    if (pending.size() - whole > kQueryBlockSize) throw Error(not_an_address(pending.substr(whole)));
    std::vector<Query> queries;
    for (const auto word : absl::StrSplit(absl::string_view(pending.data(), whole),
                                          absl::ByAnyChar(kQuerySeparators), absl::SkipEmpty())) {
      // Each word gets an answer, so that a program that pairs them stays in step.
      queries.push_back(parse_query({word.data(), word.size()}));
      if (!queries.back() && std::exchange(all_addresses, false)) say(not_an_address(std::string(word)));
    }
    pending.erase(0, whole);
    print_answers(answers_to(queries, name));
  }
  return all_addresses;
}

}  // namespace

bool answer_addresses(const std::vector<std::string>& addresses, const AddressNamer& name) {
  if (addresses.empty()) return answer_standard_input(name);
  std::vector<Query> queries;
  for (const std::string& word : addresses) {
    if (!queries.emplace_back(parse_query(word))) throw UsageError(not_an_address(word));
  }
  print_answers(answers_to(queries, name));
  return true;
}

bool answer_elf_addresses(const std::vector<std::string>& addresses, MappedFile file,
                          const std::string& path) {
  const auto elf = std::make_shared<const ElfFile>(std::move(file), path);
  elf->check_whole();
  if (elf->segments().empty())
    fail("{} is not linked, so it has no addresses; give the program or library", path);
  Symbolizer symbolizer(elf);
  size_t notes_said = 0;
  const bool all_addresses = answer_addresses(addresses, [&](std::span<const uint64_t> numbers) {
    std::vector<ElfAddress> in_file;
    for (const uint64_t number : numbers) in_file.push_back(ElfAddress{number});
    auto frames = symbolizer.lookup(in_file);
    while (notes_said < symbolizer.notes().size()) say(symbolizer.notes()[notes_said++]);
    return frames;
  });
  return all_addresses && !symbolizer.found_damage();
}

}  // namespace hotline
