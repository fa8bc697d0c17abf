#pragma once

#include "formats/common/format.h"
#include "profile/site.h"

// The .jnc and .jcl files of AMD CodeXL's JVMTI agent. They hold no samples, only names for addresses.

namespace hotline {

extern const Format kCodeXlFormat;

// As answer_addresses(), at run-time addresses. Throws afterwards if a file proved damaged.
bool answer_codexl_addresses(const std::vector<std::string>& addresses, const Input& input);

struct CodeXlMap {
  std::vector<CodeRange> ranges;
  std::string damage;
};
CodeXlMap read_codexl_map(const Input& input);

}  // namespace hotline
