#pragma once

#include <string>
#include <string_view>

namespace hotline {

// Whether `symbol` looks like a C++ or Rust mangled name.
inline bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

// gfortran's name for a procedure of a module: "__solver_MOD_step".
inline constexpr std::string_view kFortranModuleMark = "_MOD_";
inline bool is_in_fortran_module(std::string_view symbol) {
  return symbol.starts_with("__") && symbol.find(kFortranModuleMark, 3) != std::string_view::npos;
}

// A symbol as its programmer wrote it: demangled, without a return type, an ABI tag, a symbol version,
// or the suffix of a piece that the compiler split off or specialised.
std::string demangle(std::string_view symbol);

}  // namespace hotline
