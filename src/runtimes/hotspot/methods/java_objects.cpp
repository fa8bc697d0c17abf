#include "runtimes/hotspot/methods/java_objects.h"

#include <unicode/unistr.h>

#include <bit>

#include "runtimes/hotspot/methods/constant_pool.h"
#include "runtimes/hotspot/vm/compressed_reader.h"

namespace hotline::hotspot {
namespace {

// share/oops/fieldInfo.hpp. Those of the class file come first, and then those that the VM injects.
struct FieldRows {
  struct Row {
    uint32_t name_index = 0;
    uint32_t offset = 0;
  };
  std::vector<Row> rows;
  size_t declared = 0;
};

// Six shorts for each: access, name, signature, initial value, and an offset above two bits of tag.
FieldRows fields_of_table(const std::vector<uint16_t>& table, size_t declared) {
  FieldRows fields{.declared = declared};
  for (size_t row = 0; row + 6 <= table.size(); row += 6) {
    fields.rows.push_back({table[row + 1], (uint32_t{table[row + 5]} << 16 | table[row + 4]) >> 2});
  }
  return fields;
}

// Two counts, then for each: name, signature, offset, access, flags, and one number for some of the flags.
FieldRows fields_of_stream(CompressedReader in) {
  constexpr uint32_t kFlagsWithNumbers = 0b10101;
  FieldRows fields{.declared = in.number()};
  for (size_t left = fields.declared + in.number(); left > 0; --left) {
    FieldRows::Row& field = fields.rows.emplace_back(FieldRows::Row{.name_index = in.number()});
    in.number();
    field.offset = in.number();
    in.number();
    for (int extra = std::popcount(in.number() & kFlagsWithNumbers); extra > 0; --extra) in.number();
  }
  return fields;
}

}  // namespace

JavaObjects::Fields JavaObjects::read_fields(Address klass) const {
  const ClassLayout& layout = vm_.layout.klass;
  const VmMemory& memory = vm_.memory;
  const auto [rows, declared] =
      layout.field_table ? fields_of_table(memory.array<uint16_t>(memory.get(klass, layout.field_table)),
                                           memory.get(klass, layout.field_count))
                         : fields_of_stream({memory.array<uint8_t>(memory.get(klass, layout.field_stream)),
                                             vm_.layout.excluded_bytes});
  ConstantPool pool(vm_, memory.get(klass, layout.constants));
  Fields fields{.klass = klass};
  for (size_t index = 0; index < rows.size(); ++index) {
    fields.offsets.emplace(index < declared ? pool.utf8(rows[index].name_index)
                                            : fmt::format("<injected {}>", index - declared + 1),
                           rows[index].offset);
  }
  return fields;
}

// share/oops/oop.hpp, and markWord.hpp for a compact header, whose top 22 bits are the class.
Address JavaObjects::class_of(Address object) const {
  constexpr int kCompactClassShift = 42;
  const ObjectLayout& layout = vm_.layout.object;
  if (!settings_.compressed_class_pointers) return read<Address>(object + sizeof(Address));
  const uint64_t narrow = settings_.compact_headers ? read<Address>(object) >> kCompactClassShift
                                                    : read<uint32_t>(object + sizeof(Address));
  return vm_.variable(layout.class_base) + (narrow << (vm_.variable(layout.class_shift) & 15));
}

std::string JavaObjects::name_of_class(Address klass) const {
  return read_symbol(vm_, vm_.memory.get(klass, vm_.layout.klass.name));
}

std::string JavaObjects::class_name_of(Address object) const { return name_of_class(class_of(object)); }

std::optional<Address> JavaObjects::find(Address object, const JavaField& field) {
  constexpr int kDeepestHierarchy = 64;
  auto known = classes_.find(field.holder);
  Address klass = class_of(object);
  for (int depth = 0;
       known == classes_.end() ? name_of_class(klass) != field.holder : klass != known->second.klass;
       klass = vm_.memory.get(klass, vm_.layout.klass.super)) {
    require(++depth < kDeepestHierarchy);
  }
  if (known == classes_.end()) known = classes_.emplace(field.holder, read_fields(klass)).first;
  const std::optional<uint32_t> offset = offset_in(known->second, field.name);
  return offset ? std::optional(object + *offset) : std::nullopt;
}

std::optional<uint32_t> JavaObjects::offset_in(const Fields& fields, std::string_view name) const {
  const auto found = fields.offsets.find(absl::string_view(name.data(), name.size()));
  return found == fields.offsets.end() ? std::nullopt : std::optional(found->second);
}

Address JavaObjects::boot_class(std::string_view name) const {
  constexpr int kMostClasses = 100'000;
  if (const auto known = classes_.find(name); known != classes_.end()) return known->second.klass;
  const ClassLayout& layout = vm_.layout.klass;
  Address each = vm_.memory.get(vm_.memory.get(vm_.variable(layout.object_class), layout.loader),
                                layout.first_of_loader);
  for (int count = 0; name_of_class(each) != name; each = vm_.memory.get(each, layout.next_of_loader))
    require(++count < kMostClasses);
  return each;
}

// The lowest bits of that field are flags.
uint32_t JavaObjects::instance_size(std::string_view name) const {
  return vm_.memory.get(boot_class(name), vm_.layout.klass.instance_size) & ~7;
}

uint32_t JavaObjects::offset_of(const JavaField& field) {
  if (!classes_.contains(field.holder)) classes_.emplace(field.holder, read_fields(boot_class(field.holder)));
  const std::optional<uint32_t> offset = offset_in(classes_.at(field.holder), field.name);
  if (!offset) throw BadStructure();
  return *offset;
}

Address JavaObjects::place_of(Address object, const JavaField& field) {
  const std::optional<Address> place = find(object, field);
  if (!place) throw BadStructure();
  return *place;
}

// Generational ZGC shifts an address past its colour, of which bits 12 to 15 say how far
// (share/gc/z/zAddress.hpp). That takes it beyond the 47 bits of any real address.
Address JavaObjects::uncoloured(Address reference) const {
  if (!settings_.uses_zgc) return reference;
  if (reference <= UINT16_MAX) return 0;
  return reference >> 47 != 0 ? reference >> (13 + std::countr_zero((reference >> 12 & 0xf) | 0x10))
                              : reference;
}

Address JavaObjects::reference_at(Address place) const {
  const ObjectLayout& layout = vm_.layout.object;
  if (!settings_.compressed_oops) return uncoloured(read<Address>(place));
  const uint64_t narrow = read<uint32_t>(place);
  return narrow == 0 ? 0 : vm_.variable(layout.base) + (narrow << (vm_.variable(layout.shift) & 7));
}

Address JavaObjects::referent(Address structure, Field field, bool is_handle) const {
  const Address first = read<Address>(structure + field.offset);
  return uncoloured(is_handle ? read<Address>(first) : first);
}

std::string JavaObjects::text_of(Address string) {
  constexpr uint32_t kLongest = 4096;
  constexpr int kFirstWithPackedArrays = 23;
  if (string == 0) return {};
  const Address array = reference(string, {"java/lang/String", "value"});
  const Address length_field = array + (settings_.compact_headers             ? 8
                                        : settings_.compressed_class_pointers ? 12
                                                                              : 16);
  Address first = length_field + sizeof(int32_t);
  if (vm_.layout.release < kFirstWithPackedArrays) first += first % sizeof(Address);
  const uint32_t length = std::min(read<uint32_t>(length_field), kLongest);

  const std::optional<Address> coder = find(string, {"java/lang/String", "coder"});  // From JDK 9.
  require(class_name_of(array) == (coder ? "[B" : "[C"));
  const bool is_latin1 = coder && read<uint8_t>(*coder) == 0;
  const auto bytes = heap_->read_bytes(first, coder ? length : 2 * length);
  if (!bytes) throw BadStructure();
  std::vector<char16_t> units(bytes->begin(), bytes->end());
  if (!is_latin1) {
    units.resize(bytes->size() / 2);
    std::copy_n(bytes->begin(), 2 * units.size(), reinterpret_cast<uint8_t*>(units.data()));
  }
  std::string text;
  return icu::UnicodeString(units.data(), units.size()).toUTF8String(text);
}

}  // namespace hotline::hotspot
