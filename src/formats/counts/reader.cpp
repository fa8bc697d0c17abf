#include "formats/counts/reader.h"

#include "base/error.h"
#include "formats/counts/java_records.h"
#include "formats/counts/php_records.h"
#include "formats/counts/python/records.h"
#include "profile/outcome.h"

namespace hotline {
namespace count {
namespace {

class ResultsReader {
 public:
  ResultsReader(const std::vector<Bytes>& tables, CountBuilder& counts)
      : counts_(counts), java_(process_fields_, counts), tables_(process_fields_, tables, counts) {}

  AgentResults read(std::string_view records) {
    for (protozero::pbf_message<Record> in(records.data(), records.size()); in.next();) {
      const Record kind = in.tag();
      if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view record = in.get_view();
        read_record(kind, {record.data(), record.size()});
      } else if (kind == Record::exit_status && in.wire_type() == protozero::pbf_wire_type::varint) {
        exit_status_ = in.get_uint32();
      } else {
        whole_ = kind == Record::end;
        in.skip();
      }
    }
    AgentResults results{tables_.processes(), whole_};
    if (results.processes.empty()) {
      results.processes.push_back({.pid = static_cast<uint32_t>(process_fields_.number(ProcessField::pid)),
                                   .exit_status = exit_status_});
    }
    return results;
  }

 private:
  void read_record(Record kind, std::string_view record) {
    switch (kind) {
      case Record::process:
        process_fields_ = Fields<ProcessField>(record);
        return;
      case Record::thread:
        return java_.read_thread(Fields<ThreadField>(record));
      case Record::java_class:
        return java_.read_class(Fields<ClassField>(record));
      case Record::counts:
        return java_.read_counts(Fields<CountsField>(record));
      case Record::function:
        return php_.read_function(Fields<FunctionField>(record));
      case Record::python_code:
        return python_.read_code(Fields<PythonField>(record));
      case Record::uncounted: {
        const Fields<UncountedField> fields(record);
        return counts_.leave_out(std::string(fields.text(UncountedField::reason)),
                                 std::string(fields.text(UncountedField::name)),
                                 static_cast<Absence>(fields.number(UncountedField::absence)));
      }
      case Record::setting: {
        const Fields<SettingField> fields(record);
        return counts_.setting(std::string(fields.text(SettingField::name)),
                               std::string(fields.text(SettingField::value)));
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
  Tables tables_;
  PhpRecords php_{tables_, counts_};
  PythonRecords python_{tables_, counts_};
  bool whole_ = true;
  std::optional<uint32_t> exit_status_;
};

bool is_results(Bytes bytes) { return as_text(bytes).starts_with(kMagic); }

ReadResult read_results_file(const Input& input, const OpenOptions& options) {
  CountBuilder counts;
  std::string damage;
  std::optional<uint32_t> status;
  try {
    const AgentResults results = read_results(input.bytes(), {}, counts);
    if (!results.whole) damage = "the JVM is still running, or it was killed or crashed";
    status = results.processes.front().exit_status;
  } catch (const Error& error) {
    damage = error.what();
  }
  counts.setting(std::string(kRuntimesCounted), "1");
  ReadResult result{counts.finish(), damage};
  result.profile.outcome.end = status ? Outcome::End::exited : Outcome::End::unknown;
  result.profile.outcome.code = status.value_or(0);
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
