#pragma once

#include <absl/hash/hash.h>

#include "profile/profile.h"

// Each takes the fields that tell most rows apart.

namespace hotline {

template <typename H>
H AbslHashValue(H hash, const Module& module) {
  return H::combine(std::move(hash), module.path, module.build_id);
}

template <typename H>
H AbslHashValue(H hash, const Function& function) {
  return H::combine(std::move(hash), function.name, function.file, function.start_line, function.module);
}

template <typename H>
H AbslHashValue(H hash, const Frame& frame) {
  return H::combine(std::move(hash), frame.function, frame.line, frame.column, frame.bytecode_index,
                    frame.kind);
}

template <typename H>
H AbslHashValue(H hash, const Location& location) {
  return H::combine(std::move(hash), location.module, location.address, location.frames);
}

}  // namespace hotline
