#pragma once

#include "formats/common/format.h"

namespace hotline {

extern const Format kFoldedFormat;

// Whether a line that starts so is a remark, even if it ends in a number.
bool is_folded_comment(std::string_view line);
bool ends_in_count(std::string_view text);

}  // namespace hotline
