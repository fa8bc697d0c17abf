#pragma once

namespace hotline::pycount {

// Counters are solved on the understanding that each frame is entered and left. This sees to the frames that
// are not: those that a fork inherits, and those that stand when a process ends or becomes another program.
// `is_worker` if multiprocessing spawned this process.
void watch_forks_and_ends(bool is_worker);

}  // namespace hotline::pycount
