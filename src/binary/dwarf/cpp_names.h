#pragma once

#include <string>

#include "binary/dwarf/declaration.h"

namespace hotline::dwarf {

// Spells a C++ function as the demangler would, from its scopes and the types of its parameters. gcc
// records no mangled name for what is static, in an anonymous namespace, or a lambda.
std::string spell_cpp_function(const Declaration& function);

}  // namespace hotline::dwarf
