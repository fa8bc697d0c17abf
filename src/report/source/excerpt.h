#pragma once

#include <set>

#include "profile/profile.h"
#include "report/source/source_file.h"

namespace hotline {

// What is known of a function's lines in one file.
struct KnownLines {
  std::set<uint32_t> sampled;
  std::set<uint32_t> with_code;  // From its VM instructions, if the profile has them.
};

// The lines of `file` that are worth showing of a function, and that are surely its own: all from its
// declaration to its end, or of a very long one those near samples. Where no declaration is found, as for
// a closure or a script's top level, only the known lines near samples.
std::set<uint32_t> excerpt(const SourceFile& file, std::string_view function_name, uint32_t start_line,
                           const KnownLines& known);

}  // namespace hotline
