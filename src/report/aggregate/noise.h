#pragma once

#include "report/aggregate/comparison.h"

// Whether chance in sampling explains a difference.

namespace hotline {

// False for what is exact, and for bytes of which the profile does not say how they were sampled.
bool is_sampled(const Header& header);

// What a sample adds to the variance of a sum that holds it, in units of variance_unit(). That of a count is
// the count. A sample of bytes is there or not with all its weight, unless its block is so large that it
// was bound to be sampled.
int64_t variance_of(const Header& header, int64_t weight);
double variance_unit(const Header& header);
double total_variance(const Profile& profile);

// Fills in Change::old_variance and new_variance.
void add_variances(std::vector<Change>& changes, const Analysis& before, const Analysis& after, Key key);

// Whether they differ by less than three standard deviations.
bool is_noise(double before, double after, double variance);

}  // namespace hotline
