#pragma once

#include "base/bytes.h"
#include "formats/counts/count_builder.h"
#include "formats/counts/fields.h"
#include "formats/counts/wire.h"

namespace hotline::count {

// The functions of one PHP, whose counts are in a table for that process and for each of its forks, or
// for each of their threads.
class PhpRecords {
 public:
  PhpRecords(const Fields<ProcessField>& process, const std::vector<Bytes>& tables, CountBuilder& counts);

  // Call it after the functions have been read.
  std::vector<CountedProcess> processes() const;
  void read_function(const Fields<FunctionField>& fields);

 private:
  struct Table {
    Bytes slots;
    TableHeader header;
    ThreadId thread{};  // Once it has counts: many a fork only starts another program.
  };

  struct Process {
    TableHeader header;
    ProcessId id{};  // Likewise.
  };

  void add_table(Bytes table);
  ThreadId thread_of(Table& table);

  const Fields<ProcessField>& process_fields_;
  CountBuilder& counts_;
  std::vector<Table> tables_;
  std::map<uint32_t, Process> processes_;
};

}  // namespace hotline::count
