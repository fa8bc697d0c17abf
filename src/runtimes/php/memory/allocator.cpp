#include "runtimes/php/memory/allocator.h"

#include <algorithm>
#include <set>

#include "binary/unwind_index.h"
#include "unwind/code/instruction.h"

// The three functions are static, so most builds have no names for them. Exported ones give them away:
//
//   _zend_mm_alloc ─┬─▶ small ◀── _emalloc_56
//                   │     └─▶ zend_mm_alloc_pages ◀── _emalloc_large
//                   ├─▶ large ──┘
//                   └─▶ huge ◀── _emalloc_huge

namespace hotline::php {
namespace {

using Addresses = std::set<Address>;

struct Outline {
  Addresses targets;  // Of calls and jumps that leave the function.
  Address first_return = 0;
};

Outline outline_of(const ElfFile& elf, Address start) {
  constexpr uint64_t kLongestFunction = 16 << 10;
  const auto bounds = unwind_entry_bounds(elf, ElfAddress{start});
  if (!bounds || raw(bounds->address) != start || bounds->size > kLongestFunction) return {};
  const Bytes code = slice(elf.bytes_at(bounds->address), 0, bounds->size);
  Outline outline;
  for (size_t offset = 0; offset < code.size();) {
    using enum MachineInstruction::Flow;
    const MachineInstruction each = decode_instruction(code.subspan(offset));
    if (each.flow == returns && outline.first_return == 0) outline.first_return = start + offset;
    offset += each.length;
    const bool is_direct = each.distance && (each.flow == call || each.flow == jump || each.flow == branch);
    if (is_direct && offset + *each.distance >= code.size())
      outline.targets.insert(start + offset + *each.distance);
  }
  return outline;
}

// Those that return, which leaves out the reporting of errors.
Addresses callees_of(const ElfFile& elf, Address function) {
  Addresses callees = outline_of(elf, function).targets;
  std::erase_if(callees, [&](Address each) { return outline_of(elf, each).first_return == 0; });
  return callees;
}

// 0 unless they have just one.
Address common_member(const Addresses& a, const Addresses& b) {
  std::vector<Address> both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return both.size() == 1 ? both[0] : 0;
}

}  // namespace

std::optional<Allocator> Allocator::find(const ElfFile& elf) {
  const auto exported = [&](std::string_view name) {
    return raw(elf.find_export(name).value_or(ElfSymbol{}).address);
  };
  Addresses takers = callees_of(elf, exported("_zend_mm_alloc"));
  const Address small = common_member(takers, callees_of(elf, exported("_emalloc_56")));
  const Address huge = common_member(takers, callees_of(elf, exported("_emalloc_huge")));
  const Address pages = common_member(callees_of(elf, small), callees_of(elf, exported("_emalloc_large")));
  if (takers.erase(small) + takers.erase(huge) != 2) return std::nullopt;
  std::erase_if(takers, [&](Address each) { return !callees_of(elf, each).contains(pages); });
  const Address empties_heap = exported("shutdown_memory_manager");
  if (takers.size() != 1 || empties_heap == 0) return std::nullopt;
  // A later return is for a failure.
  const auto first_return = [&](Address function) { return outline_of(elf, function).first_return; };
  return Allocator{first_return(small), first_return(*takers.begin()), first_return(huge), empties_heap};
}

}  // namespace hotline::php
