#pragma once

#include "report/filter.h"
#include "report/text/terminal.h"

namespace hotline {

struct AnnotateOptions {
  std::string name;  // See functions_called().
  bool instructions = false;
  bool json = false;
  bool all = false;  // Fold no inlined line.
  std::vector<std::string> source_trees;
};

// A function's source with its costs; or, if the name fits several, a list of them.
std::string render_annotation(const Selection& selection, const AnnotateOptions& options,
                              const Terminal& terminal);

}  // namespace hotline
