#pragma once

#include "java/bytecode.h"

namespace hotline::hotspot {

// Kotlin copies an inline function into its caller, and numbers the copy's lines past the end of the
// caller's file. The JVM discards the table that explains them, so this gives each the line of the call.
// `copy_starts` are where the local variables named with this prefix begin:
inline constexpr std::string_view kKotlinCopyMarker = "$i$f$";
void charge_copies_to_calls(std::vector<java::LineEntry>& lines, std::span<const uint32_t> copy_starts);

}  // namespace hotline::hotspot
