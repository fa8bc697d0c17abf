#pragma once

#include "count/agents.h"
#include "count/missed_runtimes.h"
#include "formats/counts/count_builder.h"

namespace hotline::count {

// Adds all that the agents wrote, how their processes ended, and which runtimes gave nothing. False if no
// runtime started at all.
bool collect_counts(const Agents& agents, MissedRuntimes& watch, uint32_t command, CountBuilder& counts);

}  // namespace hotline::count
