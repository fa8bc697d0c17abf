#include "php/counter.h"

#include <sys/mman.h>

#include <cstring>
#include <mutex>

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
std::string describe(const CompiledFunction& function, const CallFormula& calls) {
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
  }
  return bytes;
}

}  // namespace

Counter::Counter(ResultsFile& results, const void* near_handlers) : results_(results), stubs_(near_handlers) {
  if (!results_.start_table(stubs_.counters(), Stubs::kCountersSize))
    fail_errno("its counters cannot be stored");
  header().pid = getpid();
}

// The stubs go on counting, in memory that nobody reads.
void Counter::give_up() {
  if (std::exchange(gave_up_, true)) return;
  header().cut_short = 1;
  std::ignore = mmap(stubs_.counters(), Stubs::kCountersSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void Counter::after_fork() {
  if (gave_up_) return;
  TableHeader inherited = header();
  inherited.pid = getpid();
  if (!results_.start_table(stubs_.counters(), Stubs::kCountersSize)) return give_up();
  header() = inherited;
}

void Counter::on_script(std::string_view path) {
  if (header().program[0] == 0) path.copy(header().program, sizeof header().program - 1);
}

std::optional<uint32_t> Counter::slots_for(const CompiledFunction& function, std::string& records) {
  const CallFormula calls = call_formula(function);
  std::string record = describe(function, calls);
  std::string key = record;
  for (const Opline& opline : function.oplines)
    key.append(reinterpret_cast<const char*>(&opline.handler), sizeof opline.handler);
  if (const auto known = first_slots_.find(key); known != first_slots_.end()) return known->second;

  const std::optional<uint32_t> first = stubs_.take(function.oplines.size());
  if (!first) return std::nullopt;
  for (uint32_t index = 0; index < function.oplines.size(); ++index)
    stubs_.write(*first + index, function.oplines[index].handler);
  first_slots_.emplace(std::move(key), *first);
  pbf_builder<FunctionField>(record).add_uint32(FunctionField::first_slot, *first);
  pbf_builder<Record> out(records);
  out.add_message(Record::function, record);
  if (!calls.exact)
    add_uncounted(out, "their calls, which include jumps back to their first instruction", function.name);
  return first;
}

void Counter::count(const std::vector<CompiledFunction>& functions) {
  if (gave_up_) return;
  const std::lock_guard lock(stubs_);
  std::string records;
  std::vector<std::pair<std::span<Opline>, uint32_t>> patches;
  for (const CompiledFunction& function : functions) {
    if (is_counted(function.oplines.front())) continue;
    const std::optional<uint32_t> first = slots_for(function, records);
    if (!first) return give_up();
    patches.emplace_back(function.oplines, *first);
  }
  if (!results_.reserve_table(stubs_.slots_used() * sizeof(uint64_t)) ||
      (!records.empty() && !results_.append(records))) {
    return give_up();
  }
  for (auto [oplines, slot] : patches) {
    for (Opline& opline : oplines) opline.handler = stubs_.address_of(slot++);
  }
}

}  // namespace hotline::php
