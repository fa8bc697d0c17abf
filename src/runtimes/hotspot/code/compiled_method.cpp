#include "runtimes/hotspot/code/compiled_method.h"

#include "base/byte_reader.h"
#include "runtimes/hotspot/vm/compressed_reader.h"

namespace hotline::hotspot {
namespace {

struct DebugTables {
  AddressRange records, scopes, metadata;
};

DebugTables find_debug_tables(const Vm& vm, Address blob) {
  const BlobLayout& layout = vm.layout.blob;
  const auto get = [&](Field field) -> uint64_t { return vm.memory.get(blob, field); };
  const auto position = [&](Field field) { return blob_position(vm, blob, field); };
  if (!layout.immutable_data) {
    return {.records = {position(layout.pc_records), position(layout.dependencies)},
            .scopes = {position(layout.scopes), position(layout.pc_records)},
            .metadata = {position(layout.metadata), position(layout.scopes)}};
  }
  const Address fixed = get(layout.immutable_data);
  DebugTables tables{.records = {fixed + get(layout.pc_records), fixed + get(layout.scopes)},
                     .scopes = {fixed + get(layout.scopes), fixed + get(layout.immutable_size)}};
  if (layout.mutable_data) {
    const Address changing = get(layout.mutable_data);
    tables.metadata = {changing + get(layout.relocation_size), changing + get(layout.mutable_size)};
  } else {
    tables.metadata = {position(layout.code_end) + get(layout.metadata), position(layout.size)};
  }
  return tables;
}

}  // namespace

CompiledMethod::CompiledMethod(const Vm& vm, const BlobHeader& blob)
    : excluded_bytes_(vm.layout.excluded_bytes),
      method_(vm.memory.get(blob.address, vm.layout.blob.method)),
      code_(vm.memory.bytes(blob.code.start, blob.code.end)) {
  if (blob.kind != BlobKind::compiled) return;
  const BlobLayout& layout = vm.layout.blob;
  const DebugTables tables = find_debug_tables(vm, blob.address);
  scopes_ = vm.memory.bytes(tables.scopes.start, tables.scopes.end);
  metadata_ = vm.memory.values<Address>(tables.metadata.start,
                                        (tables.metadata.end - tables.metadata.start) / sizeof(Address));

  const std::vector<uint8_t> table = vm.memory.bytes(tables.records.start, tables.records.end);
  records_.reserve(table.size() / layout.record_size);
  for (size_t row = 0; row + layout.record_size <= table.size(); row += layout.record_size) {
    const auto get = [&](Field field) { return ByteReader(slice(table, row + field.offset, 4)).u32(); };
    // The first and the last only mark the table's ends.
    if (get(layout.record_scope) == 0) continue;
    const Address pc = blob.code.start + get(layout.record_pc);
    require(records_.empty() || records_.back().pc <= pc);
    records_.push_back({pc, get(layout.record_scope)});
  }
  // Each call and safepoint has a record and an oop map. Other places have only the record.
  const Address maps = vm.memory.get(blob.address, layout.oop_maps);
  has_all_positions_ = std::ssize(records_) > (maps == 0 ? 0 : vm.memory.get(maps, layout.oop_map_count));
}

auto CompiledMethod::first_record_from(Address pc) const -> std::vector<Record>::const_iterator {
  return std::ranges::lower_bound(records_, pc, {}, &Record::pc);
}

Address CompiledMethod::record_from(Address pc) const {
  const auto record = first_record_from(pc);
  return record == records_.end() ? UINT64_MAX : record->pc;
}

Scopes CompiledMethod::scopes_from(Address pc) const {
  const auto record = first_record_from(pc);
  return record == records_.end() ? Scopes{} : decode(record->scope);
}

Scopes CompiledMethod::scopes_before(Address pc) const {
  const auto record = first_record_from(pc);
  return record == records_.begin() ? Scopes{} : decode(std::prev(record)->scope);
}

// A scope begins with its caller's offset, its method's place in the metadata counting from 1, and its
// bytecode index plus 1 (share/code/scopeDesc.cpp).
Scopes CompiledMethod::decode(uint32_t scope) const {
  constexpr size_t kDeepestInlining = 1000;
  Scopes scopes;
  while (scope != 0) {
    require(scope < scopes_.size() && scopes.size() < kDeepestInlining);
    CompressedReader in(Bytes(scopes_).subspan(scope), excluded_bytes_);
    scope = in.number();
    const uint32_t method = in.number() - 1;
    require(method < metadata_.size());
    scopes.push_back({metadata_[method], static_cast<int32_t>(in.number() - 1)});
  }
  return scopes;
}

}  // namespace hotline::hotspot
