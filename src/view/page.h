#pragma once

#include "report/filter.h"

namespace hotline {

struct PageOptions {
  std::vector<std::string> source_trees;
  bool no_source = false;
};

struct Page {
  std::string html;
  std::string about_source;  // What source it holds, or why it holds none.
};

// One file that needs nothing else. With `base`, it shows what changed since that profile.
// A page gets passed on, so the paths in a profile are followed only if it was_recorded_here().
Page make_page(const Selection& selection, const Selection* base, const PageOptions& options);

}  // namespace hotline
