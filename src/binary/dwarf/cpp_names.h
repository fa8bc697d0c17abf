#pragma once

#include <map>
#include <string>

#include "binary/dwarf/declaration.h"

namespace hotline::dwarf {

// The scopes and types spelled so far, by unit and offset. Many lambdas may share one long function.
using Spellings = std::map<std::pair<const Unit*, uint64_t>, std::string>;

// Spells a C++ function as the demangler would, from its scopes and the types of its parameters. gcc
// records no mangled name for what is static, in an anonymous namespace, or a lambda.
std::string spell_cpp_function(const Declaration& function, Spellings& known);

}  // namespace hotline::dwarf
