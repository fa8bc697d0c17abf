#include "runtimes/ruby/vm.h"

#include "base/byte_reader.h"
#include "runtimes/ruby/body_reader.h"

namespace hotline::ruby {
namespace {

// Runs `check`, and says which part was amiss if it fails.
template <typename Check>
auto prove(std::string_view part, const Check& check) {
  try {
    return check();
  } catch (const kit::BadStructure&) {
    throw kit::BadStructure(std::string(part));
  }
}

// ruby_global_symbols of symbol.c is never exported. It starts as a small number and zeros, and its third
// word becomes the array by which the id 43 is named "+".
Address find_symbols(const kit::VmMemory& memory, const Vm& vm, const ElfFile& elf) {
  const ElfSection* data = elf.section(".data");
  kit::require(data != nullptr);
  using Words = std::array<uint64_t, 3>;
  for (size_t offset = 0; offset + sizeof(Words) <= data->bytes.size(); offset += sizeof(uint64_t)) {
    const auto [last_id, second, third] = ByteReader(data->bytes.subspan(offset)).read<Words>();
    if (last_id < 128 || last_id > 1024 || second != 0 || third != 0) continue;
    const Address candidate = raw(data->address) + offset + 2 * sizeof(uint64_t);
    Objects objects(memory, vm.layout(), vm.heap.vm, candidate + vm.bias);
    if (attempt([&] { return objects.name('+'); }) == "+") return candidate;
  }
  throw kit::BadStructure();
}

Context context_of(const kit::VmMemory& memory, const Objects& objects, const Vm& vm, Address thread) {
  const Layout::Thread& fields = vm.layout().thread;
  const auto context = memory.value<Context>(memory.get(thread, fields.context));
  kit::require(memory.get(thread, kVmOfThread) == vm.heap.vm && context.thread == thread &&
               objects.type(memory.word(thread + fields.blocking_region.end())) == Type::data);
  return context;
}

// The first frame of the main fiber has code of its own, and the second of any other.
void check_frames(Objects& objects, const Vm& vm, const Context& context) {
  const uint32_t size = vm.layout().frame_size;
  kit::require(context.stack < context.frame && (context.end() - context.frame) % size == 0);
  const kit::VmMemory& memory = objects.memory();
  auto frame = memory.value<ControlFrame>(context.end() - size);
  kit::require(memory.value<Environment>(frame.environment + Environment::kStart).kind() ==
               Environment::Kind::dummy);
  for (Address at = context.end() - 2 * size; frame.pc == 0; at -= size) {
    kit::require(at >= context.frame);
    frame = memory.value<ControlFrame>(at);
  }
  Functions unkept;
  kit::require(!read_body(objects, vm, read_code_header(objects, vm, frame.code), unkept)->label.empty());
}

// The one slot that holds a context of that thread.
int64_t find_context_offset(const kit::VmMemory& memory, const Vm& vm, const ElfFile& elf, Address thread) {
  // A pthread_t is the thread pointer, in glibc and in musl.
  const Layout::Thread& fields = vm.layout().thread;
  const Address thread_pointer =
      memory.get(fields.native.offset == 0 ? thread : memory.get(thread, fields.native), fields.pthread);
  const auto size = static_cast<int64_t>(std::min<uint64_t>(kit::ThreadLocal::module_size(elf), 1 << 16));
  for (int64_t offset = 0; offset < size; offset += sizeof(Address)) {
    const auto context = memory.read<Context>((vm.context + offset).read(memory, thread_pointer).value_or(0));
    if (context && context->thread == thread) return offset;
  }
  throw kit::BadStructure();
}

}  // namespace

std::optional<Vm> Vm::find(const Target& target, const Mapping& mapping, Shared& shared) {
  const ElfFile& elf = *mapping.image->elf;
  const auto address_of = [&](std::string_view name) {
    const Address address = exported(elf, name).start;
    return address == 0 ? 0 : address + mapping.bias;
  };
  const KinMemory kin(target.memory, shared, mapping.bias);
  const kit::VmMemory memory(kin);
  const auto heap = prove("its collector", [&] {
    return Heap::find(memory, address_of("rb_during_gc"), address_of("rb_gc_count"));
  });
  auto storage = heap ? kit::ThreadLocal::of_module(target, mapping) : std::nullopt;
  if (const auto elder = shared.elders.find(mapping.bias); heap && !storage && elder != shared.elders.end())
    storage = kit::ThreadLocal::of_module(*elder->second, mapping);
  if (!storage) return std::nullopt;
  const auto make = [&](const Shared::Proven& proven) {
    return Vm{shared.binary,
              proven.interpreter,
              mapping.bias,
              *heap,
              proven.symbols + mapping.bias,
              *storage + proven.context_offset,
              address_of("rb_zjit_entry")};
  };
  if (shared.proven) return make(*shared.proven);

  Shared::Proven proven{
      prove("its interpreter", [&] { return Interpreter(shared.binary, elf, memory, mapping.bias); })};
  const Vm vm = make(proven);
  prove("its collector", [&] { kit::require(heap->read(memory).has_value()); });
  proven.symbols = prove("its table of symbols", [&] { return find_symbols(memory, vm, elf); });
  Objects objects(memory, vm.layout(), heap->vm, proven.symbols + mapping.bias);
  prove("its classes", [&] {
    const Value object = memory.word(address_of("rb_cObject"));
    kit::require(objects.qualifier(object) == "Object#" &&
                 objects.qualifier(memory.word(object + sizeof(uint64_t))) == "Object.");
  });
  const Address thread = memory.read<Address>(heap->vm + kMainThread).value_or(0);
  const Context context = prove("its threads", [&] { return context_of(memory, objects, vm, thread); });
  prove("its frames", [&] { check_frames(objects, vm, context); });
  proven.context_offset = prove("its threads", [&] { return find_context_offset(memory, vm, elf, thread); });
  return make(shared.proven.emplace(std::move(proven)));
}

}  // namespace hotline::ruby
