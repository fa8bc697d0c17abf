#pragma once

#include "formats/counts/python/dialect.h"
#include "formats/counts/tables.h"

namespace hotline::count {

// The code objects of one Python and its forks.
class PythonRecords {
 public:
  PythonRecords(Tables& tables, CountBuilder& counts) : tables_(tables), counts_(counts) {}

  void read_code(const Fields<PythonField>& fields);

 private:
  Tables& tables_;
  CountBuilder& counts_;
  std::optional<PythonDialect> dialect_;
};

}  // namespace hotline::count
