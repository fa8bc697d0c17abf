#pragma once

#include "formats/common/format.h"

namespace hotline {

extern const Format kWatcomFormat;

}  // namespace hotline
