#pragma once

#include <string>

#include "profile/profile.h"

namespace hotline {

enum class PprofLabels {
  all,
  // Only the process's name and the state, and no further measure: a database would keep a series for each
  // id, thread and task. Memory has the names of Go's heap profiles.
  few,
};

// A gzipped profile.proto.
std::string write_pprof(const Profile& profile, PprofLabels labels = PprofLabels::all);

}  // namespace hotline
