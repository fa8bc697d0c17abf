#include "profile/same_functions.h"

#include <absl/container/flat_hash_map.h>

namespace hotline {

std::vector<FunctionId> same_functions(const Profile& profile) {
  absl::flat_hash_map<std::tuple<StringId, StringId, uint32_t, StringId>, FunctionId> first;
  std::vector<FunctionId> same(profile.functions.size());
  for (uint32_t id = 1; id < same.size(); ++id) {
    const Function& function = profile[FunctionId{id}];
    const StringId module = function.file == StringId::none ? profile[function.module].path : StringId::none;
    same[id] = first.try_emplace({function.name, function.file, function.start_line, module}, FunctionId{id})
                   .first->second;
  }
  return same;
}

}  // namespace hotline
