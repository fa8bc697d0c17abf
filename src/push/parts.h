#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// A pprof file that a Pyroscope with its default limits takes in one request.
struct PushPart {
  Nanoseconds start = 0;  // Since the Unix epoch.
  Nanoseconds duration = 0;
  std::string body;
  size_t unpacked_size = 0;  // What the server's limits count.
};

// Together they hold each sample of time, `alloc` and `live` once. There is at least one.
std::vector<PushPart> split_for_push(Profile interval);

}  // namespace hotline
