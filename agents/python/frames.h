#pragma once

#include <cstdint>

namespace hotline::pycount {

// Each counts `times` departures from where every frame stands. Both are safe in a signal handler.
void depart_from_this_thread(int64_t times);
void depart_from_all_threads(int64_t times);

}  // namespace hotline::pycount
