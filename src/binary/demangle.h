#pragma once

#include <string>
#include <string_view>

namespace hotline {

// Whether `symbol` looks like a C++ or Rust mangled name.
inline bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

// A symbol as its programmer wrote it: demangled, without a return type, an ABI tag, a symbol version,
// or the suffix of a piece that the compiler split off or specialised.
std::string demangle(std::string_view symbol);

}  // namespace hotline
