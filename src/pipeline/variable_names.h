#pragma once

#include <string>

#include "process/mappings.h"

namespace hotline {

// The global or static variable at `address`, as "queue" or "queue+0x28". Empty if no symbol covers it.
std::string variable_at(const Mappings& mappings, Address address);

}  // namespace hotline
