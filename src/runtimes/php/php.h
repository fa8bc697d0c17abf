#pragma once

#include "unwind/runtime.h"

namespace hotline {

std::unique_ptr<Runtime> make_php_runtime();

}  // namespace hotline
