#include "formats/counts/java_records.h"

#include "base/error.h"
#include "java/names.h"

namespace hotline::count {

void JavaRecords::read_thread(const Fields<ThreadField>& fields) {
  if (process_ == ProcessId::none) {
    process_ =
        counts_.process(process_fields_.number(ProcessField::pid), process_fields_.text(ProcessField::name),
                        process_fields_.text(ProcessField::program));
  }
  threads_.push_back(counts_.thread(process_, fields.number(ThreadField::tid),
                                    java::from_modified_utf8(fields.text(ThreadField::name))));
}

void JavaRecords::read_class(const Fields<ClassField>& fields) {
  first_function_ = fields.number(ClassField::first_function);
  class_.emplace(as_bytes(fields.text(ClassField::bytes)));
  method_number_.reset();
}

void JavaRecords::read_counts(const Fields<CountsField>& fields) {
  const uint64_t thread = fields.number(CountsField::thread);
  const uint64_t function = fields.number(CountsField::function);
  if (!class_ || thread >= threads_.size()) fail("there are counts without their class or their thread");
  if (method_number_ != function) method_ = {class_->describe(function - first_function_)};
  method_number_ = function;
  if (method_.site.name.starts_with("java.lang.Thread.stop")) {
    counts_.leave_out("it strikes anywhere, so the methods that it ended may be off by a block",
                      "Thread.stop", Absence::usual);
  }
  counts_.add(method_, threads_[thread], fields.number(CountsField::calls),
              fields.numbers(CountsField::instructions));
}

}  // namespace hotline::count
