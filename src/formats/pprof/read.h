#pragma once

#include "formats/common/format.h"

namespace hotline {

// Takes the protobuf itself; open_profiles() has removed any gzip around it.
extern const Format kPprofFormat;

}  // namespace hotline
