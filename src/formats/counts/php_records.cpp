#include "formats/counts/php_records.h"

#include "base/byte_reader.h"
#include "runtimes/php/opcodes/opcodes.h"

namespace hotline::count {
namespace {

constexpr const char* kFusedNote =
    "PHP counts are dispatches. What the instruction before it carries out counts as 0: a jump fused with "
    "its comparison, ZEND_OP_DATA, and a repeated ZEND_RECV_INIT or ZEND_BIND_GLOBAL. So does a skipped "
    "ZEND_RECV.";

SiteFunction describe_php(const Fields<FunctionField>& fields) {
  SiteFunction site{.name = std::string(fields.text(FunctionField::name)),
                    .file = std::string(fields.text(FunctionField::file)),
                    .start_line = static_cast<uint32_t>(fields.number(FunctionField::start_line)),
                    .module = std::string(fields.text(FunctionField::file)),
                    .runtime = RuntimeKind::php};
  for (const auto& field : fields.all()) {
    if (field.tag != FunctionField::instruction) continue;
    const Fields<InstructionField> each(field.text);
    site.body.push_back({.index = static_cast<int32_t>(site.body.size()),
                         .line = static_cast<uint32_t>(each.number(InstructionField::line)),
                         .opcode = std::string(php::opcode_name(each.number(InstructionField::opcode))),
                         .operands = std::string(each.text(InstructionField::operands))});
  }
  return site;
}

uint64_t php_calls(const Fields<FunctionField>& fields, const std::vector<uint64_t>& counts) {
  uint64_t calls = 0;
  for (const uint64_t encoded : fields.numbers(FunctionField::call_terms)) {
    const int64_t term = protozero::decode_zigzag32(encoded);
    const uint64_t index = std::abs(term) - 1;
    if (index >= counts.size()) fail("a function's calls depend on an instruction that it lacks");
    calls += term > 0 ? counts[index] : -counts[index];
  }
  // A fork may go round a loop in a function that its parent called.
  return std::max<int64_t>(calls, 0);
}

}  // namespace

PhpRecords::PhpRecords(const Fields<ProcessField>& process, const std::vector<Bytes>& tables,
                       CountBuilder& counts)
    : process_fields_(process), counts_(counts) {
  for (const Bytes file : tables) {
    for (size_t start = 0; start + sizeof(TableHeader) <= file.size(); start += kTableSize)
      add_table(file.subspan(start, std::min(kTableSize, file.size() - start)));
  }
}

void PhpRecords::add_table(Bytes table) {
  const auto header = ByteReader(table).read<TableHeader>();
  if (header.pid == 0) return;  // There was no room for it.
  tables_.push_back({table, header});
  if (header.cut_short != 0)
    counts_.leave_out("there was no more room for counters",
                      fmt::format("the rest of process {}, or a fork of it", header.pid), Absence::accident);
  TableHeader& process = processes_[header.pid].header;
  const uint32_t in_script = process.in_script | header.in_script;
  if (header.tid == 0) process = header;
  process.in_script = in_script;
}

std::vector<CountedProcess> PhpRecords::processes() const {
  std::vector<CountedProcess> all;
  for (const auto& [pid, process] : processes_) {
    const bool is_fork = pid != process_fields_.number(ProcessField::pid);
    // A fork without counts has only started another program.
    if (is_fork && process.id == ProcessId::none) {
      all.push_back({pid, is_fork});
    } else {
      all.push_back({pid, is_fork, process.header.in_script != 0, process.header.exit_status});
    }
  }
  return all;
}

void PhpRecords::read_function(const Fields<FunctionField>& fields) {
  const size_t length =
      std::ranges::count(fields.all(), FunctionField::instruction, &Fields<FunctionField>::Value::tag);
  const auto first_slot = static_cast<uint32_t>(fields.number(FunctionField::first_slot));
  std::optional<CountBuilder::Counted> function;
  for (Table& table : tables_) {
    const Bytes slots =
        slice(table.slots, uint64_t{first_slot} * sizeof(uint64_t), length * sizeof(uint64_t));
    if (std::ranges::none_of(slots, std::identity())) continue;
    std::vector<uint64_t> counts(length);
    std::memcpy(counts.data(), slots.data(), slots.size());
    if (!function) function = {describe_php(fields)};
    counts_.add(*function, thread_of(table), php_calls(fields, counts), counts);
  }
}

ThreadId PhpRecords::thread_of(Table& table) {
  if (table.thread != ThreadId::none) return table.thread;
  counts_.note(kFusedNote);
  const std::string_view name = process_fields_.text(ProcessField::name);
  const uint32_t pid = table.header.pid;
  auto& [header, id] = processes_[pid];
  if (id == ProcessId::none)
    id = counts_.process(pid, name, {header.program, strnlen(header.program, sizeof header.program)});
  return table.thread = counts_.thread(id, table.header.tid != 0 ? table.header.tid : pid, name);
}

}  // namespace hotline::count
