#include "formats/counts/php_records.h"

#include "base/error.h"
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

std::vector<uint64_t> read_followers(const Fields<FunctionField>& fields) {
  std::vector<uint64_t> follows;
  for (const auto& field : fields.all()) {
    if (field.tag != FunctionField::instruction) continue;
    follows.push_back(Fields<InstructionField>(field.text).number(InstructionField::follows));
    if (follows.back() >= follows.size()) fail("an instruction follows one that its function lacks");
  }
  return follows;
}

std::vector<uint64_t> instruction_counts(const std::vector<uint64_t>& follows,
                                         const std::vector<int64_t>& slots) {
  std::vector<uint64_t> counts;
  counts.reserve(follows.size());
  auto counter = slots.begin();
  auto exceptions = counter + std::ranges::count(follows, 0U);
  for (const uint64_t distance : follows) {
    const uint64_t arrivals = distance == 0 ? *counter++ : counts[counts.size() - distance];
    counts.push_back(arrivals - (distance == 0 ? 0 : std::min<uint64_t>(*exceptions++, arrivals)));
  }
  return counts;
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

void PhpRecords::read_function(const Fields<FunctionField>& fields) {
  const size_t length =
      std::ranges::count(fields.all(), FunctionField::instruction, &Fields<FunctionField>::Value::tag);
  const auto first_slot = static_cast<uint32_t>(fields.number(FunctionField::first_slot));
  std::optional<CountBuilder::Counted> function;
  std::vector<uint64_t> follows;
  for (Tables::Table& table : tables_.all()) {
    const std::vector<int64_t> slots = table.slots(first_slot, length);
    if (slots.empty()) continue;
    if (!function) {
      function = {describe_php(fields)};
      follows = read_followers(fields);
    }
    const std::vector<uint64_t> counts = instruction_counts(follows, slots);
    if (table.thread == ThreadId::none) counts_.note(kFusedNote);
    counts_.add(*function, tables_.thread_of(table), php_calls(fields, counts), counts);
  }
}

}  // namespace hotline::count
