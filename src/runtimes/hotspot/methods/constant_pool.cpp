#include "runtimes/hotspot/methods/constant_pool.h"

#include <bit>

#include "java/names.h"

namespace hotline::hotspot {
namespace {

using Tag = java::ConstantTag;

// HotSpot's own tags (share/utilities/constantTag.hpp).
constexpr uint8_t kUnresolvedClass = 100;
constexpr uint8_t kUnresolvedClassInError = 103;

// A slot may pack two indexes.
uint16_t low_index(uint64_t slot) { return slot; }
uint16_t high_index(uint64_t slot) { return slot >> 16; }

}  // namespace

std::string read_symbol(const Vm& vm, Address address) {
  const ClassLayout& layout = vm.layout.klass;
  std::string text(vm.memory.value<uint16_t>(address + layout.symbol_length.offset), '\0');
  require(vm.memory.read_into(address + layout.symbol_text.offset,
                              {reinterpret_cast<uint8_t*>(text.data()), text.size()}));
  return text;
}

ConstantPool::ConstantPool(const Vm& vm, Address address)
    : vm_(vm),
      address_(address),
      holder_(vm.memory.get(address, vm.layout.pool.holder)),
      class_name_(read_symbol(vm_, vm.memory.get(holder_, vm.layout.klass.name))) {
  const Address tags = vm.memory.get(address, vm.layout.pool.tags);
  require(vm.memory.value<uint32_t>(tags) <= UINT16_MAX && !class_name_.empty());
  tags_ = vm.memory.array<uint8_t>(tags);
}

Tag ConstantPool::tag(uint16_t index) const {
  require(index < tags_.size());
  const uint8_t tag = tags_[index];
  return tag == kUnresolvedClass || tag == kUnresolvedClassInError ? Tag::class_name : static_cast<Tag>(tag);
}

uint64_t ConstantPool::slot(uint16_t index) const {
  return vm_.memory.word(address_ + vm_.layout.pool.header_size + index * sizeof(Address));
}

const std::string& ConstantPool::utf8(uint16_t index) {
  if (const auto found = texts_.find(index); found != texts_.end()) return found->second;
  require(tag(index) == Tag::utf8);
  return texts_.emplace(index, read_symbol(vm_, slot(index))).first->second;
}

std::string ConstantPool::source_file() {
  const Layout& layout = vm_.layout;
  const uint16_t index = layout.pool.source_file_index
                             ? vm_.memory.get(address_, layout.pool.source_file_index)
                             : vm_.memory.get(holder_, layout.klass.source_file_index);
  // The little pool of a method handle intrinsic has its class's index, but not that constant.
  return index == 0 || index >= tags_.size() ? std::string() : utf8(index);
}

uint16_t ConstantPool::cached_constant(const ConstantPoolLayout::Entries& entries, uint32_t operand) const {
  const ConstantPoolLayout& layout = vm_.layout.pool;
  const Address cache = vm_.memory.get(address_, layout.cache);
  const Address first = entries.array ? vm_.memory.get(cache, entries.array) + sizeof(Address)
                                      : cache + layout.cache_header_size;
  return vm_.memory.get(first + uint64_t{operand} * entries.size, entries.constant);
}

uint16_t ConstantPool::referenced_constant(uint16_t operand) const {
  const ConstantPoolLayout& layout = vm_.layout.pool;
  const Address map = layout.references
                          ? vm_.memory.get(address_, layout.references)
                          : vm_.memory.get(vm_.memory.get(address_, layout.cache), layout.cache_references);
  return vm_.memory.value<uint16_t>(map + sizeof(int32_t) + operand * sizeof(uint16_t));
}

std::string ConstantPool::class_at(uint16_t index) {
  const uint64_t value = slot(index);
  if (vm_.layout.pool.class_slots_hold_indexes) return java::class_name(utf8(high_index(value)));
  // In JDK 8 it is the class, or until that is resolved its name, with the low bit set.
  return java::class_name(
      read_symbol(vm_, (value & 1) != 0 ? value - 1 : vm_.memory.get(value, vm_.layout.klass.name)));
}

std::string ConstantPool::member_at(uint16_t name_and_type_index) {
  return java::from_modified_utf8(utf8(low_index(slot(name_and_type_index))));
}

std::string ConstantPool::describe(uint16_t index) {
  const Tag kind = tag(index);
  const uint64_t value = slot(index);
  switch (kind) {
    case Tag::integer:
      return std::to_string(static_cast<int32_t>(value));
    case Tag::floating:
      return fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(value)));
    case Tag::long_integer:
      return std::to_string(static_cast<int64_t>(value));
    case Tag::double_floating:
      return fmt::format("{}", std::bit_cast<double>(value));
    case Tag::string:
      return "String";
    case Tag::class_name:
      return class_at(index);
    case Tag::field:
    case Tag::method:
    case Tag::interface_method:
      return class_at(low_index(value)) + "." + member_at(high_index(value));
    case Tag::dynamic:
    case Tag::invoke_dynamic:
      return member_at(high_index(value));
    default:
      return fmt::format("#{}", index);
  }
}

}  // namespace hotline::hotspot
