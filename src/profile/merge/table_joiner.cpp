#include "profile/merge/table_joiner.h"

#include "profile/row_hashes.h"

namespace hotline {
namespace {

template <typename Id, typename Row>
std::span<const Row> real_rows(const Table<Id, Row>& table) {
  return {table.begin() + 1, table.end()};
}

// What comparing a row reads besides the row itself.
const void* content_of(const std::string& row) { return row.data(); }
const void* content_of(const Location& row) { return row.frames.data(); }
const void* content_of(const auto& row) { return &row; }

template <typename Id, typename Row, typename Renumber>
void join_rows(Table<Id, Row>& part, Table<Id, Row>& whole, RowIndex& index, Renumbering& ids,
               Renumber renumber) {
  std::vector<uint32_t> hashes(part.size() - 1);
  for (uint32_t id = 1; id < part.size(); ++id) {
    renumber(part[Id{id}]);
    hashes[id - 1] = absl::HashOf(part[Id{id}]);
  }
  const auto join_row = [&](uint32_t i) {
    Row& row = part[Id{i + 1}];
    constexpr bool kEmptyIsNone = std::is_same_v<Id, StringId> || std::is_same_v<Id, ModuleId>;
    if (kEmptyIsNone && row == whole[Id::none]) return ids.add(Id::none);
    uint32_t& id = index.find(hashes[i], [&](uint32_t known) { return whole[Id{known}] == row; });
    if (id == 0) id = index_of(whole.add(std::move(row)));
    ids.add(Id{id});
  };
  index.for_each(
      hashes, join_row, [&](uint32_t id) { return &whole[Id{id}]; },
      [&](uint32_t id) { return content_of(whole[Id{id}]); });
}

}  // namespace

Renumbering TableJoiner::join(Profile& part) {
  Renumbering ids;
  join_rows(part.strings, whole_.strings, strings_, ids, [](const std::string&) {});
  join_rows(part.modules, whole_.modules, modules_, ids,
            [&](Module& row) { ids.apply(row.path, row.build_id); });
  join_rows(part.functions, whole_.functions, functions_, ids,
            [&](Function& row) { ids.apply(row.name, row.file, row.module, row.origin); });
  join_rows(part.locations, whole_.locations, locations_, ids, [&](Location& row) {
    ids.apply(row.module);
    for (Frame& frame : row.frames) ids.apply(frame.function, frame.file, frame.opcode, frame.handler);
  });
  join_stacks(part, ids);
  join_threads(part, ids);
  return ids;
}

// A stack is hashed by its whole path, which unlike its caller's new id is known ahead. Most stacks are added
// right after their callers; those are found there, and take no room in the index.
void TableJoiner::join_stacks(const Profile& part, Renumbering& ids) {
  const std::span<const Stack> rows = real_rows(part.stacks);
  std::vector<uint32_t> paths(part.stacks.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint64_t step = index_of(ids(rows[i].location)) << 1 | (rows[i].vm_frame ? 1 : 0);
    paths[i + 1] = absl::HashOf(step << 32 | paths[index_of(rows[i].caller)]);
  }
  Table<StackId, Stack>& stacks = whole_.stacks;
  const auto join_row = [&](size_t i) {
    const Stack row{ids(rows[i].caller), ids(rows[i].location), rows[i].vm_frame};
    const StackId after_caller{index_of(row.caller) + 1};
    if (index_of(after_caller) == stacks.size()) return ids.add(stacks.add(row));
    if (stacks[after_caller] == row) return ids.add(after_caller);
    uint32_t& id = stacks_.find(paths[i + 1], [&](uint32_t known) { return stacks[StackId{known}] == row; });
    if (id == 0) id = index_of(stacks.add(row));
    ids.add(StackId{id});
  };
  stacks_.for_each(std::span(paths).subspan(1), join_row, [&](uint32_t id) { return &stacks[StackId{id}]; });
}

void TableJoiner::join_threads(const Profile& part, Renumbering& ids) {
  for (Process row : real_rows(part.processes)) {
    ids.apply(row.name, row.program, row.executable);
    ProcessId& id = processes_[{row.pid, row.name, row.program}];
    if (id == ProcessId::none) id = whole_.processes.add(row);
    ids.add(id);
  }
  for (Thread row : real_rows(part.threads)) {
    ids.apply(row.process, row.name);
    ThreadId& id = threads_[{row.process, row.tid, row.name}];
    if (id == ThreadId::none) id = whole_.threads.add(row);
    ids.add(id);
  }
}

}  // namespace hotline
