#pragma once

#include "report/source/source_finder.h"
#include "view/page_profile.h"

namespace hotline {

struct EmbeddedSource {
  size_t functions = 0;
  size_t files = 0;
  size_t left_out = 0;  // Functions whose source was at hand, but would have made the page too large.
};

// Adds to `page` the source and the VM instructions of its sampled functions, the hottest first.
EmbeddedSource embed_sources(const Profile& profile, SourceFinder& sources, PageProfile& page);

}  // namespace hotline
