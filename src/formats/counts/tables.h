#pragma once

#include "base/bytes.h"
#include "formats/counts/count_builder.h"
#include "formats/counts/fields.h"
#include "formats/counts/wire.h"

namespace hotline::count {

// The tables of one PHP or Python: one for that process and for each of its forks, or for each of their
// threads.
class Tables {
 public:
  struct Table {
    // Empty if all are 0, or the table ends before they do.
    std::vector<int64_t> slots(uint64_t first, uint64_t count) const;

    Bytes bytes;
    TableHeader header;
    ThreadId thread{};  // Once it has counts: many a fork only starts another program.
  };

  Tables(const Fields<ProcessField>& process, const std::vector<Bytes>& files, CountBuilder& counts);

  std::vector<Table>& all() { return tables_; }
  ThreadId thread_of(Table& table);
  // Call it after the functions have been read.
  std::vector<CountedProcess> processes() const;

 private:
  struct Process {
    TableHeader header;
    ProcessId id{};  // Once it has counts.
  };

  void add_table(Bytes table);

  const Fields<ProcessField>& process_fields_;
  CountBuilder& counts_;
  std::vector<Table> tables_;
  std::map<uint32_t, Process> processes_;
};

}  // namespace hotline::count
