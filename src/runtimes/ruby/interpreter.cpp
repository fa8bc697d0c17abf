#include "runtimes/ruby/interpreter.h"

#include <algorithm>

#include "runtimes/ruby/x86_64.h"

namespace hotline::ruby {
namespace {

std::vector<Address> targets_of(const ElfFile& elf, Range function) {
  return direct_targets(slice(elf.bytes_at(ElfAddress{function.start}), 0, function.size), function.start);
}

// From 3.3 it is not exported, but it is the callee of rb_iseq_eval() that calls the loop.
Range find_entry(const ElfFile& elf, Range loop) {
  if (const Range entry = exported(elf, "rb_vm_exec"); entry.size != 0) return entry;
  for (const Address target : targets_of(elf, exported(elf, "rb_iseq_eval"))) {
    const Range callee = function_around(elf, target);
    if (callee.start == target && std::ranges::count(targets_of(elf, callee), loop.start) > 0) return callee;
  }
  return {};
}

}  // namespace

Interpreter::Interpreter(const Binary& binary, const ElfFile& elf, const Memory& live, uint64_t bias) {
  const kit::VmMemory memory(live);
  for (const char* name : {".data.rel.ro", ".rodata"}) {
    const ElfSection* section = elf.section(name);
    if (section == nullptr) continue;
    const auto words = memory.values<Address>(raw(section->address) + bias, section->size / sizeof(Address));
    if (!take_table(binary, elf, words, bias)) continue;
    entry = find_entry(elf, loop);
    return;
  }
  throw kit::BadStructure("its table of instruction handlers was not found");
}

// insns_address_table of vmtc.inc has a label for each opcode. No other table has as many in one function.
bool Interpreter::take_table(const Binary& binary, const ElfFile& elf, std::span<const Address> words,
                             uint64_t bias) {
  const size_t count = binary.opcodes.size();
  // Any run that is long enough has one of these words.
  for (size_t probe = 0; probe < words.size(); probe += count) {
    loop = function_around(elf, words[probe] - bias);
    const auto is_label = [&](Address word) { return loop.contains(word - bias - 1); };
    size_t first = probe;
    while (first > 0 && is_label(words[first - 1])) --first;
    const std::span<const Address> table = words.subspan(first, std::min(count, words.size() - first));
    if (table.size() < count || !std::ranges::all_of(table, is_label)) continue;
    for (size_t number = 0; number < count; ++number)
      handlers_.push_back({table[number] - bias, binary.opcodes[number].plain});
    std::ranges::sort(handlers_, {}, [](const Handler& each) { return std::pair(each.start, each.opcode); });
    return true;
  }
  return false;
}

const Interpreter::Handler* Interpreter::handler_around(Address address) const {
  const auto after = std::ranges::upper_bound(handlers_, address, {}, &Handler::start);
  return after == handlers_.begin() || !loop.contains(address) ? nullptr : &after[-1];
}

}  // namespace hotline::ruby
