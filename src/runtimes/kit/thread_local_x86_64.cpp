// Drepper's "ELF Handling For Thread-Local Storage", variant II, as glibc and musl lay it out.

#include <gelf.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "runtimes/kit/thread_local.h"

namespace hotline::kit {
namespace {

struct CLibrary {
  int64_t vector_entry_size;
  int64_t keys;  // From the thread pointer.
  bool are_keys_behind_pointer;
  int64_t key_size;
  uint32_t key_count;
};

// sysdeps/generic/dl-dtv.h, and `specific_1stblock[].data` of nptl/descr.h, in 2.17 to 2.41.
constexpr CLibrary kGlibc{16, 0x318, false, 16, 32};
// `tsd` of src/internal/pthread_impl.h, from 1.2.2.
constexpr CLibrary kMusl{8, 128, true, 8, 128};
// Both keep the vector of modules' storage in the thread's second word.
constexpr int64_t kModuleVector = 8;
constexpr uint64_t kMostModules = 4096;

const CLibrary& c_library_of(const Target& target) {
  // glibc's start files put this note in every program, static ones too, and libc.so.6 has it.
  const bool is_glibc = std::ranges::any_of(target.mappings.all(), [](const Mapping& mapping) {
    return mapping.image && mapping.image->elf && mapping.image->elf->section(".note.ABI-tag") != nullptr;
  });
  const bool has_musl_loader = std::ranges::any_of(target.mappings.all(), [](const Mapping& mapping) {
    return mapping.path.find("musl") != std::string::npos && mapping.image && mapping.image->elf &&
           mapping.image->elf->find_export("__dls3");
  });
  return is_glibc && !has_musl_loader ? kGlibc : kMusl;
}

std::optional<GElf_Phdr> find_program_header(const ElfFile& elf, uint32_t type) {
  const ElfHandle handle = elf.new_handle();
  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(handle.get(), index, &header) != nullptr; ++index) {
    if (header.p_type == type) return header;
  }
  return std::nullopt;
}

bool is_program(const ElfFile& elf) {
  const ElfSection* dynamic = elf.section(".dynamic");
  // Only a program has the slot in which the loader publishes its list for debuggers.
  for (ByteReader reader(dynamic ? dynamic->bytes : Bytes{}); reader.remaining() >= sizeof(Elf64_Dyn);) {
    if (reader.read<Elf64_Dyn>().d_tag == DT_DEBUG) return true;
  }
  return !find_program_header(elf, PT_DYNAMIC);
}

// Nothing if the variable is another module's.
std::optional<int64_t> offset_in_module(const Elf64_Rela& relocation, Bytes symbols) {
  const uint64_t index = ELF64_R_SYM(relocation.r_info);
  if (index == STN_UNDEF) return relocation.r_addend;
  const Bytes entry = slice(symbols, index * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
  if (entry.empty()) return std::nullopt;
  const auto symbol = ByteReader(entry).read<Elf64_Sym>();
  if (symbol.st_shndx == SHN_UNDEF) return std::nullopt;
  return static_cast<int64_t>(symbol.st_value + relocation.r_addend);
}

}  // namespace

uint64_t ThreadLocal::module_size(const ElfFile& elf) {
  return find_program_header(elf, PT_TLS).value_or(GElf_Phdr{}).p_memsz;
}

std::optional<ThreadLocal> ThreadLocal::of_module(const Target& target, const Mapping& mapping) {
  if (!mapping.image || !mapping.image->elf) return std::nullopt;
  const ElfFile& elf = *mapping.image->elf;
  const auto storage = find_program_header(elf, PT_TLS);
  if (!storage) return std::nullopt;
  if (is_program(elf)) {
    const uint64_t padding = -(storage->p_vaddr + storage->p_memsz) % std::max<uint64_t>(storage->p_align, 1);
    return ThreadLocal(static_cast<int64_t>(-(storage->p_memsz + padding)));
  }
  std::optional<ThreadLocal> found;
  for (const ElfSection& section : elf.sections()) {
    if (section.type != SHT_RELA || section.link >= elf.sections().size()) continue;
    for (ByteReader reader(section.bytes); reader.remaining() >= sizeof(Elf64_Rela);) {
      const auto relocation = reader.read<Elf64_Rela>();
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_TPOFF64 && type != R_X86_64_TLSDESC && type != R_X86_64_DTPMOD64) continue;
      const auto offset = offset_in_module(relocation, elf.sections()[section.link].bytes);
      const Address slot = mapping.from_elf(ElfAddress{relocation.r_offset});
      const auto place = offset ? from_slot(target, type, slot, *offset) : std::nullopt;
      // A fixed place is cheaper, and holds even for threads whose vector is out of date.
      if (place && place->links_.empty()) return place;
      if (place) found = place;
    }
  }
  return found;
}

std::optional<ThreadLocal> ThreadLocal::from_slot(const Target& target, uint32_t relocation, Address slot,
                                                  int64_t offset_in_module) {
  // A descriptor is a function and its argument: a fixed offset, or the address of a module's number.
  const int64_t value =
      target.memory.read<int64_t>(slot + (relocation == R_X86_64_TLSDESC ? 8 : 0)).value_or(0);
  if (relocation == R_X86_64_DTPMOD64) return in_vector(target, value);
  if (value < 0) return ThreadLocal(static_cast<int64_t>(static_cast<uint64_t>(value) - offset_in_module));
  if (relocation == R_X86_64_TPOFF64) return std::nullopt;
  return in_vector(target, target.memory.read<uint64_t>(value).value_or(0));
}

std::optional<ThreadLocal> ThreadLocal::in_vector(const Target& target, uint64_t module) {
  if (module == 0 || module > kMostModules) return std::nullopt;
  return ThreadLocal({kModuleVector, static_cast<int64_t>(module) * c_library_of(target).vector_entry_size},
                     0);
}

std::optional<ThreadLocal> ThreadLocal::of_key(const Target& target, uint32_t key) {
  const CLibrary& library = c_library_of(target);
  if (key >= library.key_count) return std::nullopt;
  const int64_t offset = key * library.key_size;
  return library.are_keys_behind_pointer ? ThreadLocal({library.keys}, offset)
                                         : ThreadLocal(library.keys + offset);
}

Recipe::Variable ThreadLocal::copy_word(Recipe& recipe) const {
  const Recipe::Variable value = recipe.thread_pointer();
  const auto follow = [&](int64_t offset) {
    recipe.copy(value, offset, sizeof(Address));
    recipe.assign(value, recipe.load(value, offset));
  };
  std::ranges::for_each(links_, follow);
  follow(offset_);
  return value;
}

std::optional<Address> ThreadLocal::address(const Memory& memory, Address thread_pointer) const {
  Address base = thread_pointer;
  for (const int64_t link : links_) base = base == 0 ? 0 : memory.read<Address>(base + link).value_or(0);
  return base == 0 ? std::nullopt : std::optional(base + offset_);
}

std::optional<Address> ThreadLocal::read(const Memory& memory, Address thread_pointer) const {
  const auto place = address(memory, thread_pointer);
  return place ? memory.read<Address>(*place) : std::nullopt;
}

}  // namespace hotline::kit
