#include "php/counter.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace hotline::php {
namespace {

using namespace count;
using protozero::pbf_builder;

bool read_own_memory(uint64_t address, std::span<uint8_t> out) {
  std::memcpy(out.data(), reinterpret_cast<const void*>(address), out.size());
  return true;
}

std::optional<std::string_view> own_name_at(uint64_t address) {
  const auto* header = reinterpret_cast<const StringHeader*>(address);
  if (header == nullptr || !header->is_sane()) return std::nullopt;
  return std::string_view(reinterpret_cast<const char*>(header + 1), header->size);
}

// Its record, but for the first slot.
std::string describe(const CompiledFunction& function, std::span<const uint8_t> follows,
                     const CallFormula& calls) {
  std::string bytes;
  pbf_builder<FunctionField> out(bytes);
  out.add_string(FunctionField::name, function.name);
  out.add_string(FunctionField::file, function.file.data(), function.file.size());
  out.add_uint32(FunctionField::start_line, function.start_line);
  out.add_packed_sint32(FunctionField::call_terms, calls.terms.begin(), calls.terms.end());
  const OperandContext context{read_own_memory, own_name_at,
                               reinterpret_cast<uint64_t>(function.oplines.data()),
                               reinterpret_cast<uint64_t>(function.variable_names)};
  for (uint32_t index = 0; index < function.oplines.size(); ++index) {
    const Opline& opline = function.oplines[index];
    pbf_builder<InstructionField> instruction(out, FunctionField::instruction);
    instruction.add_uint32(InstructionField::line, opline.line);
    instruction.add_uint32(InstructionField::opcode, opline.opcode);
    instruction.add_string(InstructionField::operands, operands_text(context, opline, index));
    if (follows[index] != 0) instruction.add_uint32(InstructionField::follows, follows[index]);
  }
  return bytes;
}

}  // namespace

Counter::Counter(ResultsFile& results, const void* near_handlers, bool has_threads)
    : results_(results), stubs_(near_handlers, has_threads) {
  if (!process_table_.start(file_, 0, {.pid = static_cast<uint32_t>(getpid())}))
    fail_errno("its counters cannot be stored");
  if (has_threads && (!Stubs::count_in(nullptr) || pthread_key_create(&own_thread_, end_thread) != 0))
    fail_errno("its threads cannot have counters of their own");
}

void Counter::lock() {
  among_threads_.lock();
  stubs_.lock();
}

void Counter::unlock() {
  stubs_.unlock();
  among_threads_.unlock();
}

void Counter::end_thread(void* thread) {
  Counter& counter = static_cast<Thread*>(thread)->counter;
  const std::lock_guard lock(counter.among_threads_);
  munmap(static_cast<Thread*>(thread)->table.memory(), Stubs::kCountersSize);
  counter.threads_.remove_if([&](const Thread& each) { return &each == thread; });
}

Table* Counter::thread_table() const {
  auto* thread = static_cast<Thread*>(stubs_.is_for_threads() ? pthread_getspecific(own_thread_) : nullptr);
  return thread != nullptr ? &thread->table : nullptr;
}

Table& Counter::own_table() {
  if (!stubs_.is_for_threads()) return process_table_;
  if (Table* known = thread_table()) return *known;
  const std::lock_guard lock(*this);
  void* memory = mmap(nullptr, Stubs::kCountersSize, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    give_up(process_table_);
    Stubs::count_in(process_table_.memory());
    return process_table_;
  }
  Thread& thread = threads_.emplace_back(Thread{*this, Table(memory)});
  pthread_setspecific(own_thread_, &thread);
  Stubs::count_in(memory);
  start(thread.table, {.tid = static_cast<uint32_t>(gettid())});
  reserve(thread.table);
  return thread.table;
}

// Forks may share the file, so this needs the lock.
size_t Counter::next_table() const {
  return (std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0) + kTableSize - 1) / kTableSize;
}

void Counter::start(Table& table, TableHeader header) {
  header.pid = getpid();
  if (!table.start(file_, next_table(), header)) give_up(table);
}

void Counter::reserve(Table& table) {
  if (table.is_read() && !table.reserve(stubs_.slots_used() * sizeof(uint64_t))) give_up(table);
}

void Counter::give_up(Table& table) {
  process_table_.header().cut_short = 1;
  table.abandon();
}

void Counter::after_fork(bool in_child) {
  among_threads_.unlock();
  if (!in_child) return;
  const std::lock_guard lock(*this);
  if (!process_table_.is_read()) {
    file_ = {};
  } else if (UniqueFd own_file = results_.make_table_file()) {
    // A worker that has given up root can make none, and goes on in its parent's.
    file_ = std::move(own_file);
  }
  start(process_table_, process_table_.header());
  Table* own = thread_table();
  threads_.remove_if([&](const Thread& each) { return &each.table != own; });
  if (own == nullptr || !own->is_read()) return;
  start(*own, {.tid = static_cast<uint32_t>(gettid()), .in_script = own->header().in_script});
}

void Counter::on_exit(int status) {
  process_table_.header().in_script = 0;
  process_table_.header().exit_status = status & 0xff;
  if (Table* own = thread_table()) own->header().in_script = 0;
}

void Counter::count_exception(std::span<const Opline> oplines, size_t index, int change) {
  const auto has_stub = [&](const Opline& opline) { return is_counted(opline); };
  const size_t next = next_dispatched(oplines, index);
  if (next >= oplines.size() || !has_stub(oplines.front()) || has_stub(oplines[next])) return;
  // Before its slot come those of all earlier instructions, and of the later ones with stubs.
  const size_t place = next + std::ranges::count_if(oplines.subspan(next), has_stub);
  static_cast<int64_t*>(own_table().memory())[stubs_.slot_at(oplines.front().handler) + place] += change;
}

std::optional<uint32_t> Counter::slots_for(const CompiledFunction& function, std::span<const uint8_t> follows,
                                           std::string& records) {
  const CallFormula calls = call_formula(function);
  std::string record = describe(function, follows, calls);
  std::string key = record;
  for (const Opline& opline : function.oplines)
    key.append(reinterpret_cast<const char*>(&opline.handler), sizeof opline.handler);
  if (const auto known = first_slots_.find(key); known != first_slots_.end()) return known->second;

  const std::optional<uint32_t> first = stubs_.take(function.oplines.size());
  if (!first) return std::nullopt;
  for (uint32_t index = 0, slot = *first; index < function.oplines.size(); ++index) {
    if (follows[index] == 0) stubs_.write(slot++, function.oplines[index].handler);
  }
  first_slots_.emplace(std::move(key), *first);
  pbf_builder<FunctionField>(record).add_uint32(FunctionField::first_slot, *first);
  pbf_builder<Record> out(records);
  out.add_message(Record::function, record);
  if (!calls.exact)
    add_uncounted(out, "their calls, which include jumps back to their first instruction", function.name);
  return first;
}

void Counter::count(std::string_view script, const std::vector<CompiledFunction>& functions) {
  // Even when nothing more is counted, the threads go on in their tables, with what forks have compiled.
  if (process_table_.is_read()) add_stubs(script, functions);
  // An extension may hand a function to another thread, which then runs what it has not compiled.
  for (Thread& thread : threads_) reserve(thread.table);
  if (!stubs_.is_for_threads()) reserve(process_table_);
}

void Counter::add_stubs(std::string_view script, const std::vector<CompiledFunction>& functions) {
  auto& program = process_table_.header().program;
  if (program[0] == 0) script.copy(program, sizeof program - 1);
  std::string records;
  std::vector<std::tuple<std::span<Opline>, std::vector<uint8_t>, uint32_t>> patches;
  for (const CompiledFunction& function : functions) {
    std::vector<uint8_t> follows = find_followers(function);
    const std::optional<uint32_t> first = slots_for(function, follows, records);
    if (!first) return give_up(process_table_);
    patches.emplace_back(function.oplines, std::move(follows), *first);
  }
  if (!records.empty() && !results_.append(records)) return give_up(process_table_);
  for (auto& [oplines, follows, slot] : patches) {
    for (size_t index = 0; index < oplines.size(); ++index) {
      if (follows[index] == 0) oplines[index].handler = stubs_.address_of(slot++);
    }
  }
}

}  // namespace hotline::php
