#pragma once

#include <string_view>

// Defines `std::string_view symbol()`, the bytes that hotline_embed() put into the binary.
#define HOTLINE_EMBEDDED(symbol)                          \
  extern "C" const char symbol##_begin[], symbol##_end[]; \
  inline std::string_view symbol() { return {symbol##_begin, symbol##_end}; }
