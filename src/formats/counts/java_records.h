#pragma once

#include "formats/counts/count_builder.h"
#include "formats/counts/fields.h"
#include "formats/counts/java_methods.h"
#include "formats/counts/wire.h"

namespace hotline::count {

// One JVM's records, in the order that they were written.
class JavaRecords {
 public:
  JavaRecords(const Fields<ProcessField>& process, CountBuilder& counts)
      : process_fields_(process), counts_(counts) {}

  void read_thread(const Fields<ThreadField>& fields);
  void read_class(const Fields<ClassField>& fields);
  void read_counts(const Fields<CountsField>& fields);

 private:
  const Fields<ProcessField>& process_fields_;
  CountBuilder& counts_;
  ProcessId process_{};
  std::vector<ThreadId> threads_;
  std::optional<JavaMethods> class_;
  uint64_t first_function_ = 0;
  std::optional<uint64_t> method_number_;
  CountBuilder::Counted method_;
};

}  // namespace hotline::count
