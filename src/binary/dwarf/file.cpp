#include "binary/dwarf/file.h"

#include <future>

#include "binary/dwarf/unit.h"

namespace hotline::dwarf {
namespace {

constexpr std::array<std::pair<const char*, Bytes Sections::*>, 10> kSectionNames = {{
    {".debug_info", &Sections::info},
    {".debug_abbrev", &Sections::abbrev},
    {".debug_aranges", &Sections::aranges},
    {".debug_line", &Sections::line},
    {".debug_str", &Sections::str},
    {".debug_line_str", &Sections::line_str},
    {".debug_str_offsets", &Sections::str_offsets},
    {".debug_addr", &Sections::addr},
    {".debug_ranges", &Sections::ranges},
    {".debug_rnglists", &Sections::rnglists},
}};

constexpr size_t kWorthAThread = 256 << 10;

int64_t allowance_for(const Sections& sections) {
  int64_t size = 0;
  for (const auto& [name, member] : kSectionNames) size += (sections.*member).size();
  return (1 << 20) + 8 * size;
}

}  // namespace

Sections read_sections(const std::shared_ptr<const ElfFile>& elf, std::string_view suffix) {
  std::array<std::future<SectionContent>, kSectionNames.size()> contents;
  for (size_t i = 0; i < contents.size(); ++i) {
    const std::string name = kSectionNames[i].first + std::string(suffix);
    const ElfSection* stored = find_stored_section(*elf, name);
    const bool large = stored != nullptr && stored->bytes.size() >= kWorthAThread;
    // With both policies, a thread is used if one can be had.
    contents[i] = std::async(large ? std::launch::async | std::launch::deferred : std::launch::deferred,
                             [&elf, name] { return read_section(*elf, name); });
  }
  Sections sections{.storage = {elf}};
  for (size_t i = contents.size(); i-- > 0;) {  // Backwards, to wait for .debug_info last.
    SectionContent content = contents[i].get();
    sections.*kSectionNames[i].second = content.bytes;
    sections.storage.push_back(std::move(content.storage));
  }
  // If .debug_info was compressed, its stored bytes have served.
  if (sections.storage.back()) elf->file().release_prefix(elf->file().bytes().size());
  return sections;
}

File::File(Sections sections, File* supplement, const Unit* skeleton)
    : sections_(std::move(sections)),
      supplement_(supplement),
      skeleton_(skeleton),
      allowance_(allowance_for(sections_)) {}

File::~File() = default;

const std::vector<uint64_t>& File::unit_offsets() {
  if (!unit_offsets_.empty()) return unit_offsets_;
  for (ByteReader reader(sections_.info); !reader.at_end();) {
    const uint64_t offset = reader.offset();
    Encoding encoding;
    if (!read_table(reader, encoding).at_end()) unit_offsets_.push_back(offset);
  }
  return unit_offsets_;
}

Unit& File::unit_at(uint64_t offset) {
  std::unique_ptr<Unit>& unit = units_[offset];
  if (!unit) unit = std::make_unique<Unit>(*this, offset);
  return *unit;
}

Unit& File::unit_containing(uint64_t offset) {
  const std::vector<uint64_t>& offsets = unit_offsets();
  const auto after = std::upper_bound(offsets.begin(), offsets.end(), offset);
  if (after == offsets.begin()) fail("offset {} is in no unit", offset);
  return unit_at(after[-1]);
}

const Abbreviations& File::abbreviations_at(uint64_t offset, Encoding encoding) {
  ByteReader reader = reader_at(sections_.abbrev, offset);
  const Charge charge(*this, reader);
  const std::tuple key(offset, encoding.version, encoding.address_size, encoding.offset_size);
  return abbreviations_.try_emplace(key, reader, encoding).first->second;
}

Charge::Charge(const File& file, const ByteReader& reader)
    : file_(file), reader_(reader), start_(reader.offset()) {
  if (file.allowance_ < 0) fail("its tables overlap beyond reason");
}

Charge::~Charge() { file_.allowance_ -= reader_.offset() - start_; }

}  // namespace hotline::dwarf
