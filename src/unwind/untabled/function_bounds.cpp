#include "unwind/untabled/function_bounds.h"

#include <elf.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "unwind/code/instruction.h"

namespace hotline {

FunctionBounds::FunctionBounds(const ElfFile& elf) : elf_(elf), symbols_(SymbolTable::read_fullest(elf)) {
  // A local symbol without a size may be any label.
  std::erase_if(symbols_, [](const auto& each) { return !each.has_size && each.binding == STB_LOCAL; });
  std::ranges::sort(symbols_, {}, [](const auto& each) { return 2 * each.start + (each.has_size ? 1 : 0); });
}

const std::vector<Address>& FunctionBounds::starts_in(const ElfSegment& segment) {
  constexpr size_t kLargestSearched = 4 << 20;  // That takes a tenth of a second.
  const auto [entry, is_new] = starts_.try_emplace(segment.address);
  std::vector<Address>& starts = entry->second;
  if (!is_new || segment.bytes.size() > kLargestSearched) return starts;
  starts = referenced_addresses(segment.bytes, raw(segment.address));
  starts.push_back(raw(elf_.entry_point()));
  // These hold pointers to functions, such as `main` and virtual ones, and no jump tables.
  for (const std::string_view name : {".got", ".data.rel.ro", ".rela.dyn"}) {
    const ElfSection* section = elf_.section(name);
    for (ByteReader words(section != nullptr ? section->bytes : Bytes{});
         words.remaining() >= sizeof(Address);) {
      const Address word = words.u64();
      if (word - raw(segment.address) < segment.bytes.size()) starts.push_back(word);
    }
  }
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

std::optional<ElfSymbol> FunctionBounds::around(ElfAddress address, const ElfSegment& segment) {
  const auto after = std::ranges::upper_bound(symbols_, raw(address), {}, &SymbolTable::Symbol::start);
  const SymbolTable::Symbol* symbol = after == symbols_.begin() ? nullptr : &after[-1];
  if (symbol != nullptr && symbol->has_size && raw(address) < symbol->end) {
    // The part of a function that gcc has moved away is entered with the frame already made.
    if (std::string_view(symbol->name).find(".cold") != std::string_view::npos) return std::nullopt;
    return ElfSymbol{ElfAddress{symbol->start}, symbol->end - symbol->start};
  }
  const std::vector<Address>& starts = starts_in(segment);
  const auto next = std::ranges::upper_bound(starts, raw(address));
  Address start = next == starts.begin() ? 0 : next[-1];
  if (symbol != nullptr && !symbol->has_size) start = std::max(start, symbol->start);
  if (start < raw(segment.address)) return std::nullopt;
  Address end = next != starts.end() ? *next : raw(segment.address) + segment.bytes.size();
  if (after != symbols_.end()) end = std::min(end, after->start);
  return ElfSymbol{ElfAddress{start}, end - start};
}

}  // namespace hotline
