#pragma once

#include "report/filter.h"
#include "report/source/excerpt.h"
#include "report/text/json.h"

namespace hotline {

// A profile as the page reads it: ProfileData in web/src/data.ts, but for its sources.
struct PageProfile {
  Json json;
  // The page numbers only what was sampled.
  std::vector<FunctionId> functions;
  std::vector<StringId> files;
  // By the page's numbers of a function and a file.
  std::map<std::pair<uint32_t, uint32_t>, std::set<uint32_t>> sampled_lines;
};

PageProfile encode_for_page(const Selection& selection);

}  // namespace hotline
