#pragma once

#include "base/error.h"
#include "capture/breakpoints/debug_registers.h"

namespace hotline::testing {

// Empty if hardware breakpoints work here.
inline std::string why_no_breakpoints() {
  try {
    try_breakpoint();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace hotline::testing
