#include "binary/unwind_index.h"

#include "base/byte_reader.h"

namespace hotline {
namespace {

// libdw does not tell an entry's bounds. This is the layout that every linker writes: version 1, three
// encodings, a pointer, a count, and sorted pairs of offsets from the header to a function and to its entry.
class UnwindIndex {
 public:
  explicit UnwindIndex(const ElfFile& elf) {
    constexpr size_t kHeaderSize = 12;
    const ElfSection* section = elf.section(".eh_frame_hdr");
    if (section == nullptr || section->bytes.size() < kHeaderSize ||
        !as_text(section->bytes).starts_with("\x01\x1b\x03\x3b")) {
      return;
    }
    base_ = section->address;
    pairs_ = section->bytes.subspan(kHeaderSize);
    size_ = std::min<size_t>(ByteReader(section->bytes.subspan(8)).u32(), pairs_.size() / 8);
  }

  size_t size() const { return size_; }
  ElfAddress function(size_t index) const { return address_at(8 * index); }
  ElfAddress entry(size_t index) const { return address_at(8 * index + 4); }

 private:
  ElfAddress address_at(size_t offset) const {
    return base_ + ByteReader(pairs_.subspan(offset)).read<int32_t>();
  }

  ElfAddress base_{};
  Bytes pairs_;
  size_t size_ = 0;
};

}  // namespace

std::vector<uint64_t> unwind_entry_starts(const ElfFile& elf) {
  const UnwindIndex index(elf);
  std::vector<uint64_t> starts(index.size());
  for (size_t i = 0; i < starts.size(); ++i) starts[i] = raw(index.function(i));
  return starts;
}

std::optional<ElfSymbol> unwind_entry_bounds(const ElfFile& elf, ElfAddress address) {
  const UnwindIndex index(elf);
  size_t after = 0;
  for (size_t high = index.size(); after < high;) {
    const size_t middle = (after + high) / 2;
    (index.function(middle) <= address) ? after = middle + 1 : high = middle;
  }
  if (after == 0) return std::nullopt;

  struct EntryHeader {
    uint32_t length, common_entry;
    int32_t start;  // From this field.
    uint32_t size;
  };
  const ElfAddress start = index.function(after - 1);
  const ElfAddress entry = index.entry(after - 1);
  ByteReader reader(elf.bytes_at(entry));
  if (reader.remaining() < sizeof(EntryHeader)) return std::nullopt;
  const auto header = reader.read<EntryHeader>();
  if (entry + offsetof(EntryHeader, start) + header.start != start || address - start >= header.size) {
    return std::nullopt;
  }
  return ElfSymbol{start, header.size};
}

}  // namespace hotline
