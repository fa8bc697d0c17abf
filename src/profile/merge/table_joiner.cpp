#include "profile/merge/table_joiner.h"

namespace hotline {
namespace {

template <typename Id, typename Row>
std::span<const Row> real_rows(const Table<Id, Row>& table) {
  return {table.begin() + 1, table.end()};
}

// `make` gives a row of the part in the whole's ids. Only new rows need that.
template <typename Id, typename Row, typename Make>
void join_rows(const Part& part, Table<Id, Row>& whole, FingerprintIndex& index, Renumbering& ids,
               Make make) {
  const std::span<const Fingerprint> prints = part.fingerprints<Id>().subspan(1);
  index.for_each(prints, [&](uint32_t i) {
    const auto add = [&] { return index_of(whole.add(make(Id{i + 1}))); };
    ids.add(prints[i] == Fingerprint{} ? Id::none : Id{index.find(prints[i], add)});
  });
}

}  // namespace

Renumbering TableJoiner::join(const Part& part) {
  const Profile& profile = part.profile;
  Renumbering ids;
  const auto renumbered = [&](auto row, auto... id_members) {
    ids.apply(row.*id_members...);
    return row;
  };
  join_rows(part, whole_.strings, strings_, ids,
            [&](StringId id) { return std::string(part.packed.texts[id]); });
  join_rows(part, whole_.modules, modules_, ids,
            [&](ModuleId id) { return renumbered(profile[id], &Module::path, &Module::build_id); });
  join_rows(part, whole_.functions, functions_, ids, [&](FunctionId id) {
    return renumbered(profile[id], &Function::name, &Function::file, &Function::module, &Function::origin);
  });
  join_rows(part, whole_.locations, locations_, ids, [&](LocationId id) {
    const std::span<const Frame> frames = part.packed.frames[id];
    Location row{ids(profile[id].module), profile[id].address, {frames.begin(), frames.end()}};
    for (Frame& frame : row.frames) ids.apply(frame.function, frame.file, frame.opcode, frame.handler);
    return row;
  });
  join_stacks(part, ids);
  join_threads(profile, ids);
  return ids;
}

// Most stacks are added right after their callers. Those are found there, and take no room in the index.
void TableJoiner::join_stacks(const Part& part, Renumbering& ids) {
  const std::span<const Stack> rows = real_rows(part.profile.stacks);
  const std::span<const Fingerprint> prints = part.fingerprints<StackId>().subspan(1);
  Table<StackId, Stack>& stacks = whole_.stacks;
  stacks_.for_each(prints, [&](size_t i) {
    if (const size_t soon = i + FingerprintIndex::kAhead / 2; soon < prints.size())
      __builtin_prefetch(&stacks[StackId{stacks_.guess(prints[soon])}] + 1);
    const Stack row{ids(rows[i].caller), ids(rows[i].location), rows[i].vm_frame};
    const StackId after_caller{index_of(row.caller) + 1};
    if (index_of(after_caller) == stacks.size()) return ids.add(stacks.add(row));
    if (stacks[after_caller] == row) return ids.add(after_caller);
    ids.add(StackId{stacks_.find(prints[i], [&] { return index_of(stacks.add(row)); })});
  });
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
