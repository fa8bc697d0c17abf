#include "binary/symbol_table.h"

#include <gelf.h>

#include <algorithm>
#include <tuple>

#include "binary/demangle.h"
#include "binary/plt.h"
#include "binary/unwind_index.h"

namespace hotline {
namespace {

// Of several names for one function the public one is best: `read` rather than `__libc_read`.
auto alias_merit(const SymbolTable::Symbol& symbol) {
  const std::string_view name(symbol.name, strnlen(symbol.name, 256));
  const auto underscores = static_cast<int>(name.find_first_not_of('_'));
  return std::tuple(symbol.binding != STB_LOCAL, -underscores, -static_cast<int>(name.size()), name);
}

void add_symbols(const ElfFile& file, std::initializer_list<uint32_t> table_types,
                 std::vector<SymbolTable::Symbol>& symbols) {
  const ElfHandle elf = file.new_handle();
  const std::vector<ElfSection>& sections = file.sections();
  for (const uint32_t table_type : table_types) {
    const auto table = std::find_if(sections.begin(), sections.end(),
                                    [&](const ElfSection& section) { return section.type == table_type; });
    if (table == sections.end() || table->link >= sections.size()) continue;
    const std::string_view names = as_text(sections[table->link].bytes);
    if (!names.ends_with('\0')) continue;
    Elf_Data* data = elf_getdata(elf_getscn(elf.get(), table - sections.begin()), nullptr);
    symbols.reserve(symbols.size() + table->bytes.size() / sizeof(Elf64_Sym));
    bool has_locals = false;  // They come first.
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const int type = GELF_ST_TYPE(symbol.st_info);
      if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
          symbol.st_shndx >= sections.size() || symbol.st_name >= names.size() ||
          names[symbol.st_name] == '\0') {
        continue;
      }
      const ElfSection& home = sections[symbol.st_shndx];
      const uint64_t position = ElfAddress{symbol.st_value} - home.address;
      if ((home.flags & SHF_EXECINSTR) == 0 || position >= home.size) continue;
      const uint8_t binding = GELF_ST_BIND(symbol.st_info);
      has_locals |= binding == STB_LOCAL && table_type == SHT_SYMTAB;
      // Without local symbols, nothing says where an unsized function ends.
      const uint64_t size = symbol.st_size != 0 ? symbol.st_size : has_locals ? home.size - position : 1;
      symbols.push_back({.start = symbol.st_value,
                         .end = symbol.st_value + size,
                         .name = &names[symbol.st_name],
                         .binding = binding,
                         .has_size = symbol.st_size != 0});
    }
  }
}

}  // namespace

std::string SymbolTable::Symbol::display_name() const {
  constexpr size_t kLongestName = 1 << 16;
  return demangle({name, strnlen(name, kLongestName)}) + (is_plt_entry ? "@plt" : "");
}

SymbolTable::SymbolTable(const ElfFile& binary, std::span<const std::shared_ptr<const ElfFile>> debug_files) {
  add_symbols(binary, {SHT_DYNSYM, SHT_SYMTAB}, symbols_);
  for (const auto& file : debug_files) add_symbols(*file, {SHT_DYNSYM, SHT_SYMTAB}, symbols_);
  end_unsized_symbols(binary);
  build_map();
  add_plt_entries(binary);
}

std::vector<SymbolTable::Symbol> SymbolTable::read_fullest(const ElfFile& file) {
  std::vector<Symbol> symbols;
  add_symbols(file, {SHT_SYMTAB}, symbols);
  if (symbols.empty()) add_symbols(file, {SHT_DYNSYM}, symbols);
  return symbols;
}

// Assembly often lacks sizes. Such a function ends where any other is known to start, named or not.
void SymbolTable::end_unsized_symbols(const ElfFile& binary) {
  std::sort(symbols_.begin(), symbols_.end(), [](const Symbol& a, const Symbol& b) {
    return a.start != b.start ? a.start < b.start : alias_merit(a) < alias_merit(b);
  });
  const std::vector<uint64_t> other_starts = unwind_entry_starts(binary);
  for (Symbol& symbol : symbols_) {
    if (symbol.has_size) continue;
    const auto next = std::partition_point(symbols_.begin(), symbols_.end(),
                                           [&](const Symbol& other) { return other.start <= symbol.start; });
    if (next != symbols_.end()) symbol.end = std::min(symbol.end, next->start);
    const auto other = std::upper_bound(other_starts.begin(), other_starts.end(), symbol.start);
    if (other != other_starts.end()) symbol.end = std::min(symbol.end, *other);
  }
  // A label inside a function must not hide it.
  std::stable_partition(symbols_.begin(), symbols_.end(),
                        [](const Symbol& symbol) { return !symbol.has_size; });
}

void SymbolTable::build_map() {
  std::vector<RangeMap::Range> ranges;
  ranges.reserve(symbols_.size());
  for (uint32_t i = 0; i < symbols_.size(); ++i) ranges.push_back({symbols_[i].start, symbols_[i].end, i});
  map_ = RangeMap(std::move(ranges));
}

void SymbolTable::add_plt_entries(const ElfFile& binary) {
  for (const PltEntry& entry : read_plt_entries(binary)) {
    const char* name = entry.name;
    if (name == nullptr) {
      const Symbol* resolver = find(entry.resolver);
      if (resolver == nullptr || resolver->start != raw(entry.resolver)) continue;
      name = resolver->name;
    }
    symbols_.push_back(
        {.start = raw(entry.start), .end = raw(entry.end), .name = name, .is_plt_entry = true});
  }
  build_map();
}

const SymbolTable::Symbol* SymbolTable::find(ElfAddress address) const {
  const auto index = map_.find(raw(address));
  return index ? &symbols_[*index] : nullptr;
}

}  // namespace hotline
