#include "binary/merged_functions.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace hotline {
namespace {

// GNU ld merges nothing; gold, lld and mold do on request.
bool may_merge(const ElfFile& binary) {
  const ElfSection* comment = binary.section(".comment");
  const std::string_view tools = comment != nullptr ? as_text(comment->bytes) : "";
  return binary.section(".note.gnu.gold-version") != nullptr || tools.find("LLD") != std::string_view::npos ||
         tools.find("mold") != std::string_view::npos;
}

bool is_mangled(const SymbolTable::Symbol& symbol) {
  return symbol.name[0] == '_' && (symbol.name[1] == 'Z' || symbol.name[1] == 'R');
}

// In C one function often has several names, such as `read` and `__libc_read`.
bool looks_like_alias(const SymbolTable::Symbol& symbol, std::string_view name) {
  return symbol.binding == STB_WEAK || symbol.name[0] == '_' || name.starts_with('_');
}

}  // namespace

MergedFunctions::MergedFunctions(const ElfFile& binary, const ElfFile& symbol_file) {
  const bool linker_merges = may_merge(binary);
  const std::vector<SymbolTable::Symbol> symbols = SymbolTable::read_fullest(symbol_file);
  // Few share their start. A table of counts finds those far quicker than a map or a sort of all.
  std::vector<uint8_t> counts(8 * symbols.size() + 1);
  const auto count_of = [&](const SymbolTable::Symbol& each) -> uint8_t& {
    return counts[each.start % counts.size()];
  };
  for (const SymbolTable::Symbol& each : symbols) count_of(each) += count_of(each) < 2 ? 1 : 0;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, std::vector<SymbolTable::Symbol>> sharing;
  for (const SymbolTable::Symbol& each : symbols) {
    if (count_of(each) > 1 && each.has_size && (linker_merges || is_mangled(each)))
      sharing[{each.start, each.end}].push_back(each);
  }
  std::vector<RangeMap::Range> ranges;
  for (auto& [range, group] : sharing) {
    if (group.size() < 2) continue;
    ranges.push_back({range.first, range.second, static_cast<uint32_t>(groups_.size())});
    groups_.push_back(std::move(group));
  }
  map_ = RangeMap(std::move(ranges));
}

std::string MergedFunctions::others_at(ElfAddress address, std::string_view name) const {
  constexpr size_t kMostCompared = 16;
  constexpr size_t kLongestShown = 60;
  const auto index = map_.find(raw(address));
  if (!index) return {};
  std::set<std::string> names;
  for (const SymbolTable::Symbol& symbol : groups_[*index]) {
    if (is_mangled(symbol) || !looks_like_alias(symbol, name)) names.insert(symbol.display_name());
    if (names.size() > kMostCompared) break;
  }
  // DWARF may spell one name otherwise than its symbol, so only two symbols are evidence.
  if (names.size() < 2) return {};
  names.erase(std::string(name));
  if (names.size() == 1 && names.begin()->size() <= kLongestShown)
    return fmt::format(" [or {}]", *names.begin());
  return " [or another with the same code]";
}

}  // namespace hotline
