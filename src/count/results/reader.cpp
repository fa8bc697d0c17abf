#include "count/results/reader.h"

#include <protozero/pbf_message.hpp>

#include "base/byte_reader.h"
#include "count/results/java_methods.h"
#include "count/results/wire.h"
#include "java/names.h"
#include "runtimes/php/opcodes/opcodes.h"

namespace hotline {
namespace count {
namespace {

constexpr const char* kFusedNote =
    "PHP counts are dispatches. What the instruction before it carries out counts as 0: a jump fused with "
    "its comparison, ZEND_OP_DATA, and a repeated ZEND_RECV_INIT or ZEND_BIND_GLOBAL. So does a skipped "
    "ZEND_RECV.";

// A message's fields by number, whatever their wire types turn out to be.
template <typename Field>
class Fields {
 public:
  explicit Fields(std::string_view message) {
    for (protozero::pbf_message<Field> in(message.data(), message.size()); in.next();) {
      if (in.wire_type() == protozero::pbf_wire_type::varint) {
        values_.push_back({in.tag(), in.get_uint64()});
      } else if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const Field tag = in.tag();
        const protozero::data_view text = in.get_view();
        values_.push_back({tag, 0, {text.data(), text.size()}});
      } else {
        in.skip();
      }
    }
  }

  struct Value {
    Field tag{};
    uint64_t number = 0;
    std::string_view text;
  };

  uint64_t number(Field tag) const { return find(tag).number; }
  std::string_view text(Field tag) const { return find(tag).text; }
  std::vector<uint64_t> numbers(Field tag) const {
    const std::string_view packed = text(tag);
    std::vector<uint64_t> all;
    for (const char* at = packed.begin(); at != packed.end();)
      all.push_back(protozero::decode_varint(&at, packed.end()));
    return all;
  }
  const std::vector<Value>& all() const { return values_; }

 private:
  Value find(Field tag) const {
    const auto found = std::ranges::find(values_, tag, &Value::tag);
    return found != values_.end() ? *found : Value{};
  }

  std::vector<Value> values_;
};

struct PhpTable {
  Bytes slots;
  TableHeader header;
  ThreadId thread{};  // Once it has counts: many a fork only starts another program.
};

class ResultsReader {
 public:
  ResultsReader(const std::vector<Bytes>& tables, CountBuilder& counts) : counts_(counts) {
    for (const Bytes table : tables) {
      if (table.size() < sizeof(TableHeader)) continue;
      const TableHeader& header =
          tables_.emplace_back(PhpTable{table, ByteReader(table).read<TableHeader>()}).header;
      results_.pids.push_back(header.pid);
      if (header.cut_short != 0)
        counts.leave_out("there was no more room for counters",
                         fmt::format("the rest of process {}, or a fork of it", header.pid));
    }
  }

  AgentResults read(std::string_view records) {
    for (protozero::pbf_message<Record> in(records.data(), records.size()); in.next();) {
      const Record kind = in.tag();
      if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view record = in.get_view();
        read_record(kind, {record.data(), record.size()});
      } else {
        results_.whole = kind == Record::end;
        in.skip();
      }
    }
    return results_;
  }

 private:
  void read_record(Record kind, std::string_view record) {
    switch (kind) {
      case Record::process:
        process_fields_ = Fields<ProcessField>(record);
        return results_.pids.push_back(process_fields_.number(ProcessField::pid));
      case Record::thread:
        return read_thread(Fields<ThreadField>(record));
      case Record::java_class:
        return read_class(Fields<ClassField>(record));
      case Record::counts:
        return read_counts(Fields<CountsField>(record));
      case Record::function:
        return read_php_function(Fields<FunctionField>(record));
      case Record::uncounted: {
        const Fields<UncountedField> fields(record);
        return counts_.leave_out(std::string(fields.text(UncountedField::reason)),
                                 std::string(fields.text(UncountedField::name)));
      }
      case Record::note:
        return counts_.note(std::string(record));
      default:
        fail("a record is of an unknown kind");
    }
  }

  void read_thread(const Fields<ThreadField>& fields) {
    if (process_ == ProcessId::none) {
      process_ =
          counts_.process(process_fields_.number(ProcessField::pid), process_fields_.text(ProcessField::name),
                          process_fields_.text(ProcessField::program));
    }
    threads_.push_back(counts_.thread(process_, fields.number(ThreadField::tid),
                                      java::from_modified_utf8(fields.text(ThreadField::name))));
  }

  void read_class(const Fields<ClassField>& fields) {
    first_function_ = fields.number(ClassField::first_function);
    class_.emplace(as_bytes(fields.text(ClassField::bytes)));
    method_number_.reset();
  }

  void read_counts(const Fields<CountsField>& fields) {
    const uint64_t thread = fields.number(CountsField::thread);
    const uint64_t function = fields.number(CountsField::function);
    if (!class_ || thread >= threads_.size()) fail("there are counts without their class or their thread");
    if (method_number_ != function) method_ = {class_->describe(function - first_function_)};
    method_number_ = function;
    counts_.add(method_, threads_[thread], fields.number(CountsField::calls),
                fields.numbers(CountsField::instructions));
  }

  static SiteFunction describe_php(const Fields<FunctionField>& fields) {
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

  static uint64_t php_calls(const Fields<FunctionField>& fields, const std::vector<uint64_t>& counts) {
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

  void read_php_function(const Fields<FunctionField>& fields) {
    const size_t length =
        std::ranges::count(fields.all(), FunctionField::instruction, &Fields<FunctionField>::Value::tag);
    const auto first_slot = static_cast<uint32_t>(fields.number(FunctionField::first_slot));
    std::optional<CountBuilder::Counted> function;
    for (PhpTable& table : tables_) {
      const Bytes slots =
          slice(table.slots, uint64_t{first_slot} * sizeof(uint64_t), length * sizeof(uint64_t));
      if (std::ranges::none_of(slots, std::identity())) continue;
      std::vector<uint64_t> counts(length);
      std::memcpy(counts.data(), slots.data(), slots.size());
      if (!function) function = {describe_php(fields)};
      counts_.add(*function, thread_of(table), php_calls(fields, counts), counts);
    }
  }

  ThreadId thread_of(PhpTable& table) {
    if (table.thread != ThreadId::none) return table.thread;
    counts_.note(kFusedNote);
    const std::string_view name = process_fields_.text(ProcessField::name);
    const std::string_view program(table.header.program,
                                   strnlen(table.header.program, sizeof table.header.program));
    return table.thread =
               counts_.thread(counts_.process(table.header.pid, name, program), table.header.pid, name);
  }

  CountBuilder& counts_;
  AgentResults results_;
  Fields<ProcessField> process_fields_{""};
  std::vector<PhpTable> tables_;

  ProcessId process_{};
  std::vector<ThreadId> threads_;
  std::optional<JavaMethods> class_;
  uint64_t first_function_ = 0;
  std::optional<uint64_t> method_number_;
  CountBuilder::Counted method_;
};

bool is_results(Bytes bytes) { return as_text(bytes).starts_with(kMagic); }

ReadResult read_results_file(const Input& input, const OpenOptions& options) {
  CountBuilder counts;
  std::string damage;
  try {
    if (!read_results(input.bytes(), {}, counts).whole)
      damage = "the JVM is still running, or it was killed or crashed";
  } catch (const Error& error) {
    damage = error.what();
  }
  ReadResult result{counts.finish(), damage};
  require_only_event(result.profile.header, options);
  return result;
}

}  // namespace

AgentResults read_results(Bytes records, const std::vector<Bytes>& tables, CountBuilder& counts) {
  if (!is_results(records)) fail("an agent could not begin its results");
  try {
    return ResultsReader(tables, counts).read(as_text(records).substr(kMagic.size()));
  } catch (const protozero::exception&) {
    fail("the counts are cut short or damaged");
  }
}

}  // namespace count

const Format kCountsFormat{"Hotline's agent", count::is_results, count::read_results_file};

}  // namespace hotline
