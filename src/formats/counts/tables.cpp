#include "formats/counts/tables.h"

#include "base/byte_reader.h"

namespace hotline::count {

std::vector<int64_t> Tables::Table::slots(uint64_t first, uint64_t count) const {
  const Bytes found = slice(bytes, first * sizeof(int64_t), count * sizeof(int64_t));
  if (std::ranges::none_of(found, std::identity())) return {};
  std::vector<int64_t> values(found.size() / sizeof(int64_t));
  std::memcpy(values.data(), found.data(), found.size());
  return values;
}

Tables::Tables(const Fields<ProcessField>& process, const std::vector<Bytes>& files, CountBuilder& counts)
    : process_fields_(process), counts_(counts) {
  for (const Bytes file : files) {
    for (size_t start = 0; start + sizeof(TableHeader) <= file.size(); start += kTableSize)
      add_table(file.subspan(start, std::min(kTableSize, file.size() - start)));
  }
}

void Tables::add_table(Bytes table) {
  const auto header = ByteReader(table).read<TableHeader>();
  if (header.pid == 0) return;  // There was no room for it.
  tables_.push_back({table, header});
  if (header.cut_short != 0)
    counts_.leave_out("there was no more room for counters",
                      fmt::format("the rest of process {}, or a fork of it", header.pid), Absence::accident);
  TableHeader& process = processes_[header.pid].header;
  const uint32_t in_script = process.in_script | header.in_script;
  if (header.tid == 0) process = header;
  process.in_script = in_script;
}

std::vector<CountedProcess> Tables::processes() const {
  std::vector<CountedProcess> all;
  for (const auto& [pid, process] : processes_) {
    const bool is_fork = pid != process_fields_.number(ProcessField::pid);
    // A fork without counts has only started another program.
    if (is_fork && process.id == ProcessId::none) {
      all.push_back({pid, is_fork});
    } else {
      all.push_back({pid, is_fork, process.header.in_script != 0, process.header.exit_status});
    }
  }
  return all;
}

ThreadId Tables::thread_of(Table& table) {
  if (table.thread != ThreadId::none) return table.thread;
  const std::string_view name = process_fields_.text(ProcessField::name);
  const uint32_t pid = table.header.pid;
  auto& [header, id] = processes_[pid];
  if (id == ProcessId::none)
    id = counts_.process(pid, name, {header.program, strnlen(header.program, sizeof header.program)});
  return table.thread = counts_.thread(id, table.header.tid != 0 ? table.header.tid : pid, name);
}

}  // namespace hotline::count
