#include "runtimes/hotspot/threads/thread_objects.h"

#include <unicode/unistr.h>

#include <bit>

#include "runtimes/hotspot/methods/constant_pool.h"
#include "runtimes/hotspot/vm/compressed_reader.h"

namespace hotline::hotspot {
namespace {

// Field layouts are in share/oops/fieldInfo.hpp.
struct JavaField {
  uint32_t name_index = 0;
  uint32_t offset = 0;
};

// Six shorts for each: access, name, signature, initial value, and an offset above two bits of tag.
std::vector<JavaField> fields_of_table(const std::vector<uint16_t>& table) {
  constexpr uint16_t kInjected = 0x0400;
  std::vector<JavaField> fields;
  for (size_t row = 0; row + 6 <= table.size() && (table[row] & kInjected) == 0; row += 6) {
    fields.push_back({table[row + 1], (uint32_t{table[row + 5]} << 16 | table[row + 4]) >> 2});
  }
  return fields;
}

// Two counts, then for each: name, signature, offset, access, flags, and one number for some of the flags.
std::vector<JavaField> fields_of_stream(CompressedReader in) {
  constexpr uint32_t kFlagsWithNumbers = 0b10101;
  std::vector<JavaField> fields;
  uint32_t left = in.number();
  for (in.number(); left > 0; --left) {
    JavaField& field = fields.emplace_back(JavaField{.name_index = in.number()});
    in.number();
    field.offset = in.number();
    in.number();
    for (int extra = std::popcount(in.number() & kFlagsWithNumbers); extra > 0; --extra) in.number();
  }
  return fields;
}

}  // namespace

ThreadObjects::ThreadObjects(const Vm& vm, const Settings& settings) : vm_(vm), settings_(settings) {
  const Address thread = vm.variable(vm.layout.thread.thread_class);
  const Address string = vm.variable(vm.layout.thread.string_class);
  name_ = field_offset(thread, "name").value_or(0);
  owner_ = field_offset(thread, "eetop").value_or(0);
  value_ = field_offset(string, "value").value_or(0);
  coder_ = field_offset(string, "coder");
  require(name_ != 0 && owner_ != 0 && value_ != 0);
}

std::optional<uint32_t> ThreadObjects::field_offset(Address klass, std::string_view name) const {
  const ClassLayout& layout = vm_.layout.klass;
  const VmMemory& memory = vm_.memory;
  const std::vector<JavaField> fields =
      layout.field_table ? fields_of_table(memory.array<uint16_t>(memory.get(klass, layout.field_table)))
                         : fields_of_stream({memory.array<uint8_t>(memory.get(klass, layout.field_stream)),
                                             vm_.layout.excluded_bytes});
  ConstantPool pool(vm_, memory.get(klass, layout.constants));
  for (const JavaField& field : fields) {
    if (pool.utf8(field.name_index) == name) return field.offset;
  }
  return std::nullopt;
}

Address ThreadObjects::reference_at(Address address, bool is_compressed) const {
  const ThreadLayout& layout = vm_.layout.thread;
  if (is_compressed) {
    const uint64_t narrow = vm_.memory.value<uint32_t>(address);
    return vm_.variable(layout.oop_base) + (narrow << (vm_.variable(layout.oop_shift) & 7));
  }
  // Generational ZGC shifts an address past its colour, of which bits 12 to 15 say how far
  // (share/gc/z/zAddress.hpp). That takes it beyond the 47 bits of any real address.
  const Address reference = vm_.memory.word(address);
  const bool is_coloured = settings_.uses_zgc && reference >> 47 != 0;
  return is_coloured ? reference >> (13 + std::countr_zero((reference >> 12 & 0xf) | 0x10)) : reference;
}

std::string ThreadObjects::text_of(Address string) const {
  constexpr uint32_t kLongest = 1024;
  constexpr int kFirstWithPackedArrays = 23;
  const Address array = reference_at(string + value_, settings_.compressed_oops);
  const Address length_field = array + (settings_.compact_headers             ? 8
                                        : settings_.compressed_class_pointers ? 12
                                                                              : 16);
  Address first = length_field + sizeof(int32_t);
  if (vm_.layout.release < kFirstWithPackedArrays) first += first % sizeof(Address);
  const uint32_t length = std::min(vm_.memory.value<uint32_t>(length_field), kLongest);

  std::vector<char16_t> units;
  if (coder_ && vm_.memory.value<uint8_t>(string + *coder_) == 0) {
    const std::vector<uint8_t> latin1 = vm_.memory.values<uint8_t>(first, length);
    units.assign(latin1.begin(), latin1.end());
  } else {
    units = vm_.memory.values<char16_t>(first, coder_ ? length / 2 : length);
  }
  std::string text;
  return icu::UnicodeString(units.data(), units.size()).toUTF8String(text);
}

std::string ThreadObjects::name_of(Address java_thread) const {
  const ThreadLayout& layout = vm_.layout.thread;
  const Address field = java_thread + layout.object.offset;
  const Address thread = reference_at(layout.object_is_handle ? vm_.memory.word(field) : field, false);
  require(vm_.memory.word(thread + owner_) == java_thread);
  return text_of(reference_at(thread + name_, settings_.compressed_oops));
}

}  // namespace hotline::hotspot
