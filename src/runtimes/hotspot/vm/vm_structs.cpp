#include "runtimes/hotspot/vm/vm_structs.h"

#include <functional>

namespace hotline::hotspot {
namespace {

// One of the tables. Its address, its stride and the offsets of its columns are exported variables.
class PublishedTable {
 public:
  PublishedTable(const ElfFile& libjvm, uint64_t bias, const VmMemory& memory, std::string_view kind)
      : libjvm_(libjvm), bias_(bias), memory_(memory), kind_(kind) {}

  uint64_t column(std::string_view name) const { return exported(fmt::format("Entry{}Offset", name)); }

  void for_each_row(const std::function<void(Address row, std::string type_name)>& visit) const {
    constexpr int kMostRows = 10'000;
    const uint64_t stride = exported("EntryArrayStride");
    const uint64_t type_name = column("TypeName");
    Address row = exported("s");
    for (int count = 0; memory_.word(row + type_name) != 0; row += stride) {
      require(++count < kMostRows);
      visit(row, memory_.text(memory_.word(row + type_name)));
    }
  }

 private:
  uint64_t exported(std::string_view suffix) const {
    const std::string name = fmt::format("gHotSpotVM{}{}", kind_, suffix);
    const std::optional<ElfSymbol> symbol = libjvm_.find_export(name);
    if (!symbol) fail("it is not HotSpot, or does not export {}", name);
    return memory_.word(bias_ + raw(symbol->address));
  }

  const ElfFile& libjvm_;
  uint64_t bias_;
  const VmMemory& memory_;
  std::string_view kind_;
};

template <typename T>
T present(T found, VmStructs::Names names) {
  if (!found) fail("its structure tables lack {}", *names.begin());
  return found;
}

}  // namespace

VmStructs::VmStructs(const ElfFile& libjvm, uint64_t bias, const VmMemory& memory) {
  const PublishedTable structs(libjvm, bias, memory, "Struct");
  const uint64_t name = structs.column("FieldName");
  const uint64_t type = structs.column("TypeString");
  const uint64_t is_static = structs.column("IsStatic");
  const uint64_t offset = structs.column("Offset");
  const uint64_t address = structs.column("Address");
  structs.for_each_row([&](Address row, const std::string& owner) {
    Member member{.is_static = memory.value<int32_t>(row + is_static) != 0};
    member.offset = member.is_static ? memory.word(row + address) - bias : memory.word(row + offset);
    if (const Address text = memory.word(row + type)) member.type = memory.text(text);
    members_.emplace(owner + "::" + memory.text(memory.word(row + name)), std::move(member));
  });

  const PublishedTable types(libjvm, bias, memory, "Type");
  const uint64_t size = types.column("Size");
  types.for_each_row(
      [&](Address row, std::string owner) { sizes_.emplace(std::move(owner), memory.word(row + size)); });
}

const VmStructs::Member* VmStructs::find_member(Names names) const {
  for (const std::string_view name : names) {
    if (const auto found = members_.find(name); found != members_.end()) return &found->second;
  }
  return nullptr;
}

// Widths change from one version to the next, so they come from the table of types. What it does not
// list is a pointer, and of an embedded structure only the offset is of use.
Field VmStructs::to_field(const Member& member) const {
  std::string_view type = member.type;
  for (const std::string_view qualifier : {"const ", "volatile "}) {
    if (type.starts_with(qualifier)) type.remove_prefix(qualifier.size());
  }
  const uint32_t size = find_size({type});
  return {.offset = static_cast<uint32_t>(member.offset),
          .size = static_cast<uint8_t>(size == 0 || size > sizeof(Address) ? sizeof(Address) : size),
          .is_signed = type.starts_with("int") || type == "jint"};
}

Field VmStructs::find_field(Names names) const {
  const Member* member = find_member(names);
  return member != nullptr && !member->is_static ? to_field(*member) : Field{};
}

Field VmStructs::find_variable(Names names) const {
  const Member* member = find_member(names);
  return member != nullptr && member->is_static ? to_field(*member) : Field{};
}

uint32_t VmStructs::find_size(Names types) const {
  for (const std::string_view type : types) {
    if (const auto found = sizes_.find(type); found != sizes_.end()) return found->second;
  }
  return 0;
}

Field VmStructs::field(Names names) const { return present(find_field(names), names); }
Field VmStructs::variable(Names names) const { return present(find_variable(names), names); }
uint32_t VmStructs::size(Names types) const { return present(find_size(types), types); }
std::string_view VmStructs::type_of(Names names) const { return present(find_member(names), names)->type; }

}  // namespace hotline::hotspot
