#pragma once

#include "profile/profile.h"

namespace hotline::testing {

// Adds up to `size` rows to each table and list, with every field in use. The same on every platform.
void grow_at_random(Profile& profile, uint64_t seed, uint32_t size);
// The same with only the fields that version 1 had when it was released. Its rows must never change.
void grow_as_first_released(Profile& profile, uint64_t seed, uint32_t size);

}  // namespace hotline::testing
