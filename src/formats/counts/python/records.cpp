#include "formats/counts/python/records.h"

#include <absl/strings/str_split.h>

#include "base/error.h"
#include "formats/counts/python/solve.h"
#include "runtimes/python/functions.h"

namespace hotline::count {
namespace {

SiteFunction describe_python(const Fields<PythonField>& fields, const PythonDialect& dialect) {
  const auto texts = [&](PythonField field) -> std::vector<std::string> {
    return absl::StrSplit(std::string(fields.text(field)), '\0', absl::SkipEmpty());
  };
  const auto bytes = [&](PythonField field) {
    return std::vector<uint8_t>(fields.text(field).begin(), fields.text(field).end());
  };
  const python::Code code{.name = std::string(fields.text(PythonField::name)),
                          .file = std::string(fields.text(PythonField::file)),
                          .first_line = static_cast<uint32_t>(fields.number(PythonField::start_line)),
                          .line_table = bytes(PythonField::line_table),
                          .bytecode = bytes(PythonField::bytecode)};
  const auto operands = [&] {
    return python::Functions::Operands{texts(PythonField::names), texts(PythonField::variables)};
  };
  return std::move(*python::Functions(dialect.table, dialect.minor, SIZE_MAX).find(code, operands)->named);
}

// An EXTENDED_ARG is an instruction of its own, which runs as often as the one that it extends.
std::vector<uint64_t> with_prefixes(const PythonPlan& plan, const std::vector<uint64_t>& counts) {
  std::vector<uint64_t> all;
  all.reserve(counts.size());
  for (size_t index = 0; index < counts.size(); ++index)
    all.insert(all.end(), 1 + plan.instructions[index].old_prefixes, counts[index]);
  return all;
}

}  // namespace

void PythonRecords::read_code(const Fields<PythonField>& fields) {
  if (!dialect_) dialect_.emplace(fields.number(PythonField::minor_version));
  std::optional<PythonPlan> plan;
  CountBuilder::Counted function;
  for (Tables::Table& table : tables_.all()) {
    const std::vector<int64_t> slots =
        table.slots(fields.number(PythonField::first_slot), 1 + fields.number(PythonField::counters));
    if (slots.empty()) continue;
    if (!plan) {
      plan.emplace(*dialect_, as_bytes(fields.text(PythonField::bytecode)),
                   as_bytes(fields.text(PythonField::exception_table)),
                   fields.number(PythonField::constants));
      function.site = describe_python(fields, *dialect_);
    }
    if (slots.size() != 1 + size_t{plan->counters})
      fail("{} has the wrong number of counters", function.site.name);
    const PythonCounts solved = solve_python(*plan, std::span(slots).subspan(1),
                                             table.slots(slots[0], slots[0] != 0 ? plan->units() : 0));
    if (!solved.consistent) {
      counts_.leave_out("the last steps of frames that never ended, as in a greenlet or a killed process",
                        function.site.name, Absence::usual);
    }
    counts_.add(function, tables_.thread_of(table), solved.calls, with_prefixes(*plan, solved.instructions));
  }
}

}  // namespace hotline::count
