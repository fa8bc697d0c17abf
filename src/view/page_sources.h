#pragma once

#include "report/source/source_finder.h"
#include "view/page_tables.h"

namespace hotline {

struct EmbeddedSource {
  Json listings = Json::array();  // As ListingData.
  std::string about;              // What source the page holds, or why it holds none.
};

// The source and the VM instructions of the sampled functions, the hottest first. Tells `tables` where each
// file was found, and why a function has no source. Without `options`, nothing is embedded.
EmbeddedSource embed_sources(const Selection& selection, const std::optional<SourceOptions>& options,
                             size_t page_size, PageTables& tables);

}  // namespace hotline
