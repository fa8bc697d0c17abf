#include "runtimes/beam/vm/discovery.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "runtimes/beam/vm/shared_code.h"

namespace hotline::beam {
namespace {

// A copy of some of the VM's memory, to look for shapes in.
class Words {
 public:
  Words(const Memory& memory, Address start, size_t size, std::string_view what)
      : start_(start), words_(std::min(size, Memory::kMaxReadSize) / 8) {
    if (!memory.read_into(start, {reinterpret_cast<uint8_t*>(words_.data()), words_.size() * 8})) {
      fail("{}", what);
    }
  }

  size_t size() const { return words_.size() * 8; }
  Address address_of(size_t offset) const { return start_ + offset; }
  // Zeros past the end.
  template <typename T = uint64_t>
  T at(size_t offset) const {
    T value{};
    if (offset <= size() && sizeof value <= size() - offset) {
      std::memcpy(static_cast<void*>(&value), &words_[offset / 8], sizeof value);
    }
    return value;
  }

  // The offset of the first T from `from` on that `fits`.
  template <typename T = uint64_t, typename Fits>
  size_t find(std::string_view what, Fits fits, size_t from = 0) const {
    for (size_t offset = from; offset < size(); offset += 8) {
      if (fits(at<T>(offset))) return offset;
    }
    fail("{}", what);
  }

 private:
  Address start_;
  std::vector<uint64_t> words_;
};

bool could_be_pointer(uint64_t word) {
  return word % 8 == 0 && word >= (1 << 16) && word < (uint64_t{1} << 47);
}

bool is_range_table(const RangeTable& table) {
  const uint64_t cursor = table.cursor - table.ranges;
  return could_be_pointer(table.ranges) && table.count <= table.capacity && table.capacity <= kMaxModules &&
         cursor % 16 == 0 && cursor / 16 < table.count;
}

Address find_range_tables(const Words& data) {
  return data.address_of(data.find<RangeTables>("its table of modules", [](const RangeTables& tables) {
    // Until the boot script has loaded modules twice, there are only the preloaded ones in the first.
    constexpr uint64_t kPreloadedCapacity = 128;
    if (!is_range_table(tables[0])) return false;
    if (tables[0].capacity == kPreloadedCapacity && tables[2] == RangeTable{}) return true;
    return is_range_table(tables[1]) && is_range_table(tables[2]);
  }));
}

Atoms find_atoms(const Release& release, const Words& data, const Memory& memory) {
  // The end of IndexTable, in index.h.
  struct Table {
    uint32_t allocator;
    uint32_t capacity;
    uint32_t limit;
    uint32_t count;
    Address segments;
  };
  const size_t offset = data.find<Table>("its table of atoms", [&](const Table& table) {
    if (table.count == 0 || table.count > table.capacity || table.count > table.limit ||
        table.capacity % 1024 != 0 || !could_be_pointer(table.segments)) {
      return false;
    }
    Atoms atoms(release, table.segments);
    return atoms.is(atom_term(0), "false", memory) && atoms.is(atom_term(1), "true", memory);
  });
  return {release, data.at<Table>(offset).segments};
}

// The start of ErtsPTabReadOnlyData, in erl_ptab.h.
struct ProcessTable {
  Address slots;
  Address free_ids;
  uint32_t size;
};

ProcessTable find_process_table(const Words& data, const Memory& memory) {
  return data.at<ProcessTable>(
      data.find<ProcessTable>("its table of processes", [&](const ProcessTable& table) {
        return could_be_pointer(table.slots) && table.size >= 1024 && std::has_single_bit(table.size) &&
               (table.free_ids == 0 || table.free_ids == table.slots + uint64_t{table.size} * 8) &&
               is_pid(memory.read<Term>(memory.read<Address>(table.slots).value_or(0)).value_or(0));
      }));
}

// Every node has the process <0.1.0>, which is registered, seldom runs, and has a known initial call.
Words read_code_purger(const ProcessTable& table, const Memory& memory) {
  constexpr size_t kSlotOfSecondPid = 8;
  constexpr size_t kEnoughOfProcess = 640;
  const Address address = memory.read<Address>(table.slots + kSlotOfSecondPid * 8).value_or(0);
  return {memory, address, kEnoughOfProcess, "its code purger"};
}

void measure_process(Vm& vm, const Words& purger, const Memory& memory) {
  constexpr std::string_view kWhat = "the layout of its processes";
  constexpr std::string_view kName = "erts_code_purger";
  ProcessLayout& layout = vm.process;
  layout.initial_call = purger.find<Mfa>(kWhat, [&](const Mfa& call) {
    return vm.atoms.is(call.module, kName, memory) && vm.atoms.is(call.function, "start", memory);
  });
  layout.registration = purger.find(kWhat, [&](Address address) {
    const auto record = could_be_pointer(address) ? memory.read<Registration>(address) : std::nullopt;
    return record && record->process == purger.address_of(0) && vm.atoms.is(record->name, kName, memory);
  });
}

void measure_heap(Vm& vm, const Words& purger) {
  constexpr std::string_view kWhat = "the layout of its processes";
  constexpr uint32_t kMaxProcessSize = 2048;
  struct Heap {
    Address start;
    Address end;
    Address abandoned;
    uint64_t words;
  };
  ProcessLayout& layout = vm.process;
  const Address heap_top = purger.at(layout.heap_top());
  const Address stack_top = purger.at(layout.stack_top);
  layout.stack_end = offsetof(Heap, end) + purger.find<Heap>(kWhat, [&](const Heap& heap) {
    return heap.start != 0 && heap.start <= heap_top && heap_top <= stack_top && stack_top < heap.end &&
           heap.end - heap.start == heap.words * 8;
  });

  // After the pc and a few counters come the group leader, and an empty stack trace.
  const size_t group_leader = purger.find<std::array<Term, 2>>(
      kWhat, [](const auto& terms) { return is_pid(terms[0]) && terms[1] == kNil; }, layout.pc + 24);
  layout.group_leader = group_leader;
  vm.purger = purger.address_of(0);
  vm.purger_reductions = purger.address_of(group_leader - vm.release.reductions_before_group_leader);

  const uint32_t last_other = std::max<uint32_t>(
      {layout.registration, layout.stack_top, layout.stack_end, layout.pc, layout.current_function()});
  if (layout.state <= last_other || layout.state > kMaxProcessSize || layout.initial_call <= layout.pc + 32 ||
      group_leader > layout.pc + 64) {
    fail("{}", kWhat);
  }
}

Schedulers find_schedulers(const Words& data, const Memory& memory) {
  Schedulers schedulers;
  absl::flat_hash_set<Address> tried;
  data.find("its schedulers", [&](Address word) {
    const bool is_own_data = word - data.address_of(0) < data.size();
    if (could_be_pointer(word) && !is_own_data && tried.insert(word).second) schedulers.offer(word, memory);
    return schedulers.has_all_arrays();
  });
  return schedulers;
}

Address find_debugger_list(const Words& data, const Memory& memory) {
  // As GDB's JIT interface defines it.
  struct Descriptor {
    uint32_t version;
    uint32_t action;
    Address relevant_entry;
    Address first_entry;
  };
  return data.address_of(data.find<Descriptor>("its list of generated code", [&](const Descriptor& list) {
    if (list.version != 1 || list.action == 0 || list.action > 2 || !could_be_pointer(list.first_entry)) {
      return false;
    }
    const auto entry = memory.read<DebuggerList::Entry>(list.first_entry);
    return entry && DebuggerList::summary(*entry, memory);
  }));
}

}  // namespace

std::unique_ptr<Vm> discover_vm(const Release& release, const Memory& memory, Address data_start,
                                size_t data_size) {
  const Words data(memory, data_start, data_size, "its data");
  const Address range_tables = find_range_tables(data);
  auto vm = std::make_unique<Vm>(Vm{.release = release, .atoms = find_atoms(release, data, memory)});
  vm->range_tables = range_tables;

  const ProcessTable processes = find_process_table(data, memory);
  vm->process_table = processes.slots;
  vm->process_table_size = processes.size;
  const Words purger = read_code_purger(processes, memory);
  measure_process(*vm, purger, memory);

  vm->debugger_list = find_debugger_list(data, memory);
  read_shared_code(*vm, memory);
  measure_heap(*vm, purger);
  vm->schedulers = find_schedulers(data, memory);
  return vm;
}

}  // namespace hotline::beam
