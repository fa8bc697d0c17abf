#pragma once

#include <map>
#include <tuple>

#include "profile/merge/part.h"

namespace hotline {

// What each id of one part has become in the whole.
class Renumbering {
 public:
  template <typename Id>
  void add(Id id) {
    std::get<Table<Id, Id>>(tables_).add(id);
  }
  template <typename Id>
  Id operator()(Id id) const {
    return std::get<Table<Id, Id>>(tables_)[id];
  }
  template <typename... Ids>
  void apply(Ids&... ids) const {
    ((ids = (*this)(ids)), ...);
  }

 private:
  template <typename... Ids>
  using Tables = std::tuple<Table<Ids, Ids>...>;
  Tables<StringId, ModuleId, FunctionId, LocationId, StackId, ProcessId, ThreadId> tables_;
};

// Adds the tables of one profile after another to those of a whole. New rows keep their order.
class TableJoiner {
 public:
  explicit TableJoiner(Profile& whole) : whole_(whole) {}

  Renumbering join(const Part& part);

 private:
  void join_stacks(const Part& part, Renumbering& ids);
  void join_threads(const Profile& part, Renumbering& ids);

  Profile& whole_;
  FingerprintIndex strings_, modules_, functions_, locations_, stacks_;
  std::map<std::tuple<uint32_t, StringId, StringId>, ProcessId> processes_;
  std::map<std::tuple<ProcessId, uint32_t, StringId>, ThreadId> threads_;
};

}  // namespace hotline
