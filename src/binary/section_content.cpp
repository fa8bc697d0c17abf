#include "binary/section_content.h"

#include <elf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "base/byte_reader.h"

namespace hotline {
namespace {

constexpr uint32_t kCompressedWithZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.

// Real debug sections shrink to a fifth or so, and the most regular to a fiftieth.
uint64_t largest_believable_size(Bytes compressed) {
  return std::min<uint64_t>((16 << 20) + 128 * compressed.size(), uint64_t{16} << 30);
}

bool decompress_exactly(uint32_t method, Bytes compressed, void* out, uint64_t size) {
  if (method == kCompressedWithZstd)
    return ZSTD_decompress(out, size, compressed.data(), compressed.size()) == size;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return method == ELFCOMPRESS_ZLIB && inflater &&
         libdeflate_zlib_decompress(inflater.get(), compressed.data(), compressed.size(), out, size,
                                    nullptr) == LIBDEFLATE_SUCCESS;
}

SectionContent decompress_section(std::string_view name, uint32_t method, uint64_t size, Bytes compressed) {
  if (size > largest_believable_size(compressed)) {
    fail("{} claims to expand from {} bytes to {}", name, compressed.size(), size);
  }
  std::shared_ptr<void> storage(std::malloc(size + 1), std::free);
  if (!storage) fail("there is no memory for the {} bytes of {}", size, name);
  if (!decompress_exactly(method, compressed, storage.get(), size)) fail("{} does not decompress", name);
  const Bytes bytes(static_cast<const uint8_t*>(storage.get()), size);
  return {bytes, std::move(storage)};
}

template <typename Header>
SectionContent decompress_after(const ElfSection& section) {
  ByteReader reader(section.bytes);
  const auto header = reader.read<Header>();
  return decompress_section(section.name, header.ch_type, header.ch_size, reader.rest());
}

}  // namespace

const ElfSection* find_stored_section(const ElfFile& elf, std::string_view name) {
  // The last, since a .dwo file has a section of the same name for each type unit ahead of it.
  const ElfSection* found = nullptr;
  for (const ElfSection& section : elf.sections()) {
    const bool named = section.name == name ||
                       (section.name.starts_with(".zdebug") && section.name.substr(2) == name.substr(1));
    if (named && !section.bytes.empty()) found = &section;
  }
  return found;
}

SectionContent read_section(const ElfFile& elf, std::string_view name) {
  const ElfSection* section = find_stored_section(elf, name);
  if (section == nullptr) return {};
  if ((section->flags & SHF_COMPRESSED) != 0) {
    return elf.is_64_bit() ? decompress_after<Elf64_Chdr>(*section) : decompress_after<Elf32_Chdr>(*section);
  }
  if (section->name == name) return {.bytes = section->bytes};
  ByteReader reader(section->bytes, std::endian::big);
  reader.skip(std::strlen("ZLIB"));
  const uint64_t size = reader.u64();
  return decompress_section(section->name, ELFCOMPRESS_ZLIB, size, reader.rest());
}

std::shared_ptr<const ElfFile> read_mini_debug_info(const ElfFile& elf) {
  const ElfSection* section = find_stored_section(elf, ".gnu_debugdata");
  if (section == nullptr) return nullptr;
  const Bytes compressed = section->bytes;
  // xz states the size only at its end, so try ever larger buffers.
  for (size_t size = 16 * compressed.size(); size <= largest_believable_size(compressed); size *= 4) {
    std::string content(size, '\0');
    uint64_t memory_limit = 256 << 20;
    size_t read = 0;
    size_t written = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memory_limit, 0, nullptr, compressed.data(), &read, compressed.size(),
                                  reinterpret_cast<uint8_t*>(content.data()), &written, size);
    if (result == LZMA_BUF_ERROR) continue;
    if (result != LZMA_OK) break;
    content.resize(written);
    return std::make_shared<ElfFile>(MappedFile::from_bytes(std::move(content)), ".gnu_debugdata");
  }
  fail(".gnu_debugdata does not decompress");
}

}  // namespace hotline
