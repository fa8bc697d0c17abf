#pragma once

#include "runtimes/kit/traits.h"

namespace hotline {

// Those of RuntimeKind::none, native and kernel, and then every runtime's.
const std::vector<RuntimeTraits>& all_traits();
// A kind that only a later Hotline knows has the traits of none.
const RuntimeTraits& traits_of(RuntimeKind kind);

}  // namespace hotline
