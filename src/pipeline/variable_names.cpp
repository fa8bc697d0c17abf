#include "pipeline/variable_names.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "binary/debug_files.h"
#include "binary/demangle.h"

namespace hotline {
namespace {

// Those of one binary that can be written.
class Variables {
 public:
  explicit Variables(const Image& image) : file_(image.elf) {
    if (file_->section(".symtab") == nullptr) {
      if (auto debug_file = find_debug_file(*file_, image.file_opener())) file_ = std::move(debug_file);
    }
    const std::vector<ElfSection>& sections = file_->sections();
    for (const ElfSection& table : sections) {
      if ((table.type != SHT_SYMTAB && table.type != SHT_DYNSYM) || table.link >= sections.size()) continue;
      const std::string_view names = as_text(sections[table.link].bytes);
      for (ByteReader reader(table.bytes); reader.remaining() >= sizeof(Elf64_Sym);) {
        const auto symbol = reader.read<Elf64_Sym>();
        if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size != 0 &&
            symbol.st_shndx < sections.size() && (sections[symbol.st_shndx].flags & SHF_WRITE) != 0) {
          sorted_.push_back({symbol.st_value, symbol.st_size,
                             names.substr(std::min<size_t>(symbol.st_name, names.size()), kLongestName)});
        }
      }
    }
    std::ranges::stable_sort(sorted_, {}, &Variable::start);
  }

  std::string name_at(uint64_t address) const {
    const auto next = std::ranges::upper_bound(sorted_, address, {}, &Variable::start);
    if (next == sorted_.begin() || address - next[-1].start >= next[-1].size) return {};
    // A compiler numbers a function's static variables: "lock.4".
    const std::string_view text = next[-1].name;
    const std::string name = demangle(text.substr(0, std::min(text.find('\0'), text.find('.'))));
    return address == next[-1].start || name.empty()
               ? name
               : fmt::format("{}+{:#x}", name, address - next[-1].start);
  }

 private:
  static constexpr size_t kLongestName = 1024;
  struct Variable {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string_view name;  // And what follows it.
  };

  std::shared_ptr<const ElfFile> file_;
  std::vector<Variable> sorted_;
};

}  // namespace

std::string variable_at(const Mappings& mappings, Address address) {
  // A binary's data follows its code.
  const auto& all = mappings.all();
  auto code = std::make_reverse_iterator(all.upper_bound(address));
  code = std::find_if(code, all.rend(), [](const Mapping& each) { return each.image != nullptr; });
  if (code == all.rend() || !code->image->elf) return {};
  Image& image = *code->image;
  const ElfAddress place = code->to_elf(address);
  const auto holds_it = [&](const ElfSegment& each) { return place - each.address < each.memory_size; };
  if (std::ranges::none_of(image.elf->segments(), holds_it) || !image.is_readable()) return {};
  return image.facts<Variables>([&] { return std::make_shared<Variables>(image); })->name_at(raw(place));
}

}  // namespace hotline
