#pragma once

#include "formats/counts/tables.h"

namespace hotline::count {

// The functions of one PHP and its forks.
class PhpRecords {
 public:
  PhpRecords(Tables& tables, CountBuilder& counts) : tables_(tables), counts_(counts) {}

  void read_function(const Fields<FunctionField>& fields);

 private:
  Tables& tables_;
  CountBuilder& counts_;
};

}  // namespace hotline::count
