#pragma once

#include <cstdint>
#include <string>

namespace hotline::testing {

// The source of a class named Random<seed>, whose `static int run()` branches, loops, locks and throws in
// every way that javac can compile. It never recurses, since single-stepping misses a return to a return.
std::string random_class(uint32_t seed);

}  // namespace hotline::testing
