#pragma once

#include <string>
#include <vector>

// What the name after -o says, for `export` and `view`.

namespace hotline {

// The format that a file of this name holds, such as "svg"; null if the name does not tell.
const char* export_format_for(std::string_view path);

// Throws a UsageError if writing `output` would destroy one of `inputs`.
void refuse_to_replace(const std::vector<std::string>& inputs, const std::string& output);

}  // namespace hotline
