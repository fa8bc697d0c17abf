#pragma once

#include "capture/recipe.h"
#include "runtimes/php/vm.h"
#include "unwind/snapshot_memory.h"

namespace hotline::php {

void copy_request(Recipe& recipe, const Vm& vm);

// Such as "GET /wiki/Main_Page"; empty between requests.
std::string read_request(const SnapshotMemory& memory, const Vm& vm);

// The path alone, since a query, and a host with its user, may hold secrets.
std::string_view path_of_uri(std::string_view uri);

}  // namespace hotline::php
