#pragma once

#include "report/aggregate/rows.h"
#include "report/own/attribution.h"

namespace hotline {

// Whether a sample is of a thread that a lock keeps from its work. One that waits for work is not, even if it
// does so on a lock.
bool is_contention(const Selection& selection, const Attribution& attribution, const Sample& sample);

// For Filter::locks. Takes the label from every sample that is no contention, and with `to_holders` moves the
// others to their holders' threads and stacks.
void mark_contention(Selection& selection, bool to_holders);

std::vector<Row> lock_rows(const Selection& selection, const Attribution& attribution);

}  // namespace hotline
