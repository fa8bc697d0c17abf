#pragma once

#include "common/hints.h"
#include "formats/counts/python/plan.h"
#include "python/objects.h"

namespace hotline::pycount {

// The body of an object that is the last constant of all counted code.
struct Original {
  Object* code;
  uint32_t first_slot;
  uint32_t units;  // Of the counted code, less its stubs.
  const count::PythonPlan* plan;

  // Made again when first asked for.
  const count::PythonPlan& whole_plan();
};

// Set by start_instrumenting().
inline Object* original_type = nullptr;

void start_instrumenting(const count::Hints& wanted);

// Null unless `object` is counted code.
inline Original* original_of(Object* object) {
  if (type_of(object) != &PyCode_Type) return nullptr;
  const std::span<Object*> constants = items_of(field_at<Object*>(object, constants_offset()));
  return !constants.empty() && type_of(constants.back()) == original_type
             ? &body_of<Original>(constants.back())
             : nullptr;
}

// A copy of `code`, and of the code inside it, with counters. What is not wanted stays as it is. So does what
// cannot be counted, which is named in the results.
Ref with_counters(Object* code);

}  // namespace hotline::pycount
