#pragma once

#include <string>

#include "base/bytes.h"

namespace hotline {

bool is_gzip(Bytes bytes);

struct Gunzipped {
  std::string bytes;   // What precedes any damage.
  std::string damage;  // Its offset and cause.
};

// Throws if the result would be too large, or absurdly larger than `packed`.
Gunzipped gunzip(Bytes packed);
std::string gzip(std::string_view plain);

}  // namespace hotline
