#include "report/own/rules/rules.h"

namespace hotline {

const std::vector<RuntimeRules>& all_rules() {
  static const std::vector<RuntimeRules> rules{java_rules(), php_rules(),  erlang_rules(), jit_rules(),
                                               go_rules(),   rust_rules(), native_rules(), kernel_rules()};
  return rules;
}

}  // namespace hotline
