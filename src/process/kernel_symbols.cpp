#include "process/kernel_symbols.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>

#include "base/files.h"

namespace hotline {

void KernelSymbols::load() {
  loaded_ = true;
  text_ = read_file("/proc/kallsyms").value_or("");
  // "ffffffff81000000 T name", and after a tab the module's name.
  constexpr size_t kNameColumn = 19;
  for (const absl::string_view line : absl::StrSplit(text_, '\n')) {
    Symbol symbol;
    std::from_chars(line.data(), line.data() + line.size(), symbol.start, 16);
    if (symbol.start == 0 || line.size() <= kNameColumn) continue;
    // Up to a suffix such as ".isra.0", which the programmer did not write.
    const absl::string_view name =
        line.substr(kNameColumn, line.find_first_of(".\t", kNameColumn + 1) - kNameColumn);
    const bool is_code = absl::string_view("tTwW").find(line[kNameColumn - 2]) != absl::string_view::npos;
    if (is_code && name != "_etext" && name != "_einittext") symbol.name = {name.data(), name.size()};
    symbols_.push_back(symbol);
  }
  if (!std::ranges::is_sorted(symbols_, {}, &Symbol::start))
    std::ranges::stable_sort(symbols_, {}, &Symbol::start);
}

std::optional<Address> KernelSymbols::address_of(std::string_view name) {
  if (!loaded_) load();
  const size_t space = text_.find(" " + std::string(name) + "\n");
  Address address = 0;
  if (space != std::string::npos)
    std::from_chars(&text_[text_.rfind('\n', space) + 1], &text_[space], address, 16);
  return address == 0 ? std::nullopt : std::optional(address);
}

bool KernelSymbols::has_addresses() {
  if (!loaded_) load();
  return !symbols_.empty();
}

std::string KernelSymbols::name(Address address) {
  if (!has_addresses()) return {};
  // Functions have no sizes here, so the last one of a module must not claim all that follows it.
  constexpr uint64_t kLongestFunction = 64 << 10;
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
  if (after == symbols_.begin() || address - after[-1].start > kLongestFunction) return {};
  return std::string(after[-1].name);
}

}  // namespace hotline
