#pragma once

#include "capture/recipe.h"
#include "process/memory.h"

// Apart from fields.h, since an agent uses layouts too, and must not link what a cache of pages brings.

namespace hotline::kit {

// A field whose type is known, and whose place varies. It converts to and from its offset.
template <typename T>
struct FieldOf {
  constexpr FieldOf(uint32_t at = 0) : offset(at) {}      // NOLINT(google-explicit-constructor)
  constexpr operator uint32_t() const { return offset; }  // NOLINT(google-explicit-constructor)
  constexpr uint32_t end() const { return offset + sizeof(T); }

  std::optional<T> read(const Memory& memory, Address object) const {
    return memory.read<T>(object + offset);
  }
  Recipe::Variable load(Recipe& recipe, Recipe::Value object) const {
    return recipe.load(object, offset, sizeof(T));
  }

  uint32_t offset;
};

}  // namespace hotline::kit
