#pragma once

#include <string>

namespace hotline::testing {

// The bytes of each field in turn, as they lie in memory.
template <typename... Fields>
std::string bytes_of(const Fields&... fields) {
  return (std::string() + ... + std::string(reinterpret_cast<const char*>(&fields), sizeof fields));
}

}  // namespace hotline::testing
