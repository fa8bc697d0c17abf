#include "runtimes/hotspot/code/code_heap.h"

namespace hotline::hotspot {
namespace {

// In the segment map. Any other byte is a distance back towards the block's first segment, whose is 0.
constexpr uint8_t kFreeSegment = 0xff;
constexpr uint64_t kLargestBlob = 16 << 20;
constexpr const char* kCompiledName = "nmethod";
constexpr const char* kAdapterName = "I2C/C2I adapters";
constexpr int kAdapterKind = 3;  // CodeBlobKind, in share/code/codeBlob.hpp from JDK 23.

BlobKind kind_named(std::string_view name) {
  if (name == kCompiledName) return BlobKind::compiled;
  if (name == "native nmethod") return BlobKind::native_wrapper;
  if (name == "Interpreter") return BlobKind::interpreter;
  return name == kAdapterName ? BlobKind::adapter : BlobKind::stub;
}

}  // namespace

Address blob_position(const Vm& vm, Address blob, Field field) {
  return vm.memory.get(blob, field) + (field.size == sizeof(Address) ? 0 : blob);
}

CodeHeaps::CodeHeaps(const Vm& vm) : vm_(vm) {
  constexpr uint64_t kMostHeaps = 16;
  const CodeHeapLayout& layout = vm.layout.heap;
  if (layout.only_heap) {
    add_heap(vm.variable(layout.only_heap));
    return;
  }
  const Address list = vm.variable(layout.heaps);
  const uint64_t count = vm.memory.get(list, layout.list_length);
  require(count > 0 && count <= kMostHeaps);
  for (const Address heap : vm.memory.values<Address>(vm.memory.get(list, layout.list_items), count))
    add_heap(heap);
}

void CodeHeaps::add_heap(Address object) {
  const CodeHeapLayout& layout = vm_.layout.heap;
  const auto get = [&](Field space, Field field) -> Address {
    return vm_.memory.get(object + space.offset, field);
  };
  const Heap heap{
      .object = object,
      .reserved = {get(layout.memory, layout.reserved_start), get(layout.memory, layout.reserved_end)},
      .segment_map = get(layout.segment_map, layout.reserved_start),
      .log2_segment_size = static_cast<int>(vm_.memory.get(object, layout.log2_segment_size))};
  require(heap.reserved.start < heap.reserved.end && heap.log2_segment_size >= 4 &&
          heap.log2_segment_size <= 12);
  heaps_.push_back(heap);
  reserved_ = {std::min(reserved_.start, heap.reserved.start), std::max(reserved_.end, heap.reserved.end)};
  // It must be within reach of a 32-bit jump.
  require(reserved_.end - reserved_.start <= UINT32_MAX);
}

Address CodeHeaps::block_end(const Heap& heap, Address block) const {
  const uint32_t segments = vm_.memory.get(block, vm_.layout.heap.block_segments);
  return block + (uint64_t{segments} << heap.log2_segment_size);
}

// Nearly every blob has this one name, which is a literal. Reading it again would take a system call.
std::string CodeHeaps::name_at(Address text) const {
  if (text == compiled_name_) return kCompiledName;
  std::string name = vm_.memory.text(text);
  if (name == kCompiledName) compiled_name_ = text;
  return name;
}

std::optional<BlobHeader> CodeHeaps::read_block(const Heap& heap, Address block) const {
  if (vm_.memory.get(block, vm_.layout.heap.block_is_used) == 0) return std::nullopt;
  const BlobLayout& layout = vm_.layout.blob;
  const Address address = block + vm_.layout.heap.block_size;
  const auto get = [&](Field field) { return vm_.memory.get(address, field); };
  const auto position = [&](Field field) { return blob_position(vm_, address, field); };

  BlobHeader blob{.address = address, .name = name_at(get(layout.name))};
  // One that comes from JDK 25's cache of code is named after its signature.
  if (layout.kind && get(layout.kind) == kAdapterKind) blob.name = kAdapterName;
  blob.kind = kind_named(blob.name);
  // The interpreter's block is cut short once it has been generated.
  blob.code = {position(layout.code_start), std::min(position(layout.code_end), block_end(heap, block))};
  require(address <= blob.code.start && blob.code.start <= blob.code.end &&
          blob.code.end - address <= kLargestBlob);
  blob.frame_bytes = std::max<int64_t>(get(layout.frame_words), 0) * sizeof(Address);
  if (blob.has_method()) {
    blob.compile_id = get(layout.compile_id);
    blob.level = get(layout.level);
  }
  if (blob.kind == BlobKind::compiled) {
    blob.deopt_handlers = {position(layout.deopt_handler), layout.deopt_method_handle_handler
                                                               ? position(layout.deopt_method_handle_handler)
                                                               : 0};
    blob.original_pc_offset = get(layout.original_pc_offset);
  }
  return blob;
}

std::optional<BlobHeader> CodeHeaps::blob_at(Address pc) const {
  const auto heap =
      std::ranges::find_if(heaps_, [&](const Heap& each) { return each.reserved.contains(pc); });
  if (heap == heaps_.end()) return std::nullopt;
  const uint64_t last = (pc - heap->reserved.start) >> heap->log2_segment_size;
  uint64_t segment = last;
  while (const auto distance = vm_.memory.value<uint8_t>(heap->segment_map + segment)) {
    if (distance == kFreeSegment) return std::nullopt;
    require(distance <= segment && last - segment <= kLargestBlob >> heap->log2_segment_size);
    segment -= distance;
  }
  std::optional<BlobHeader> blob =
      read_block(*heap, heap->reserved.start + (segment << heap->log2_segment_size));
  return blob && blob->code.contains(pc) ? blob : std::nullopt;
}

void CodeHeaps::for_each_blob(const std::function<void(const BlobHeader&)>& visit) const {
  const CodeHeapLayout& layout = vm_.layout.heap;
  for (const Heap& heap : heaps_) {
    const Address end = std::min<Address>(
        vm_.memory.get(heap.object + layout.memory.offset, layout.committed_end), heap.reserved.end);
    // The map, unlike the blocks' lengths, still leads to the next block while the JVM changes this one.
    const auto map =
        vm_.memory.read_bytes(heap.segment_map, (end - heap.reserved.start) >> heap.log2_segment_size);
    require(map.has_value());
    for (size_t segment = 0; segment < map->size(); ++segment) {
      if ((*map)[segment] != 0) continue;
      try {
        if (const auto blob = read_block(heap, heap.reserved.start + (segment << heap.log2_segment_size))) {
          visit(*blob);
        }
      } catch (const BadStructure&) {
        continue;  // Still being made, or already being freed.
      }
    }
  }
}

}  // namespace hotline::hotspot
