#pragma once

#include "runtimes/kit/traits.h"

namespace hotline::v8 {

inline constexpr RuntimeKind kRuntime{9};

RuntimeTraits traits();
RuntimeRules rules();

}  // namespace hotline::v8
