#include "report/own/rules/all_rules.h"

#include <algorithm>

#include "runtimes/all_traits.h"

namespace hotline {

const std::vector<RuntimeRules>& all_rules() {
  static const std::vector<RuntimeRules> rules = [] {
    std::vector<RuntimeRules> list;
    for (const RuntimeTraits& traits : all_traits()) {
      if (traits.rules == nullptr) continue;
      list.emplace_back(traits.rules()).runtime = traits.kind;
      if (list.back().also_native) list.emplace_back(traits.rules()).runtime = RuntimeKind::native;
    }
    list.insert(list.end(), {rust_rules(), native_rules(), kernel_rules()});
    return list;
  }();
  return rules;
}

bool is_compiled_ahead(RuntimeKind runtime) {
  return std::ranges::any_of(
      all_rules(), [&](const RuntimeRules& rules) { return rules.runtime == runtime && rules.also_native; });
}

}  // namespace hotline
