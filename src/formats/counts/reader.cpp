#include "formats/counts/reader.h"

#include "base/error.h"
#include "formats/counts/java_records.h"
#include "formats/counts/php_records.h"

namespace hotline {
namespace count {
namespace {

class ResultsReader {
 public:
  ResultsReader(const std::vector<Bytes>& tables, CountBuilder& counts)
      : counts_(counts),
        java_(process_fields_, counts),
        php_(process_fields_, tables, counts),
        results_{.pids = php_.pids()} {}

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
        return java_.read_thread(Fields<ThreadField>(record));
      case Record::java_class:
        return java_.read_class(Fields<ClassField>(record));
      case Record::counts:
        return java_.read_counts(Fields<CountsField>(record));
      case Record::function:
        return php_.read_function(Fields<FunctionField>(record));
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

  CountBuilder& counts_;
  Fields<ProcessField> process_fields_{""};
  JavaRecords java_;
  PhpRecords php_;
  AgentResults results_;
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
