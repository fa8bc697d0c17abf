#pragma once

#include <vector>

#include "runtimes/php/opcodes/opcodes.h"

namespace hotline::php {

struct Jump {
  uint32_t from = 0;
  uint32_t to = 0;
};

// What we need of a zend_op_array, whatever its version.
struct CompiledFunction {
  std::string name;
  std::string_view file;
  uint32_t start_line = 0;
  std::span<Opline> oplines;
  const void* variable_names = nullptr;
  bool checks_argument_types = false;
  std::vector<Jump> jumps;
};

// The function's calls, as count::FunctionField::call_terms. `exact` is false if they include some jumps
// to its first instruction.
struct CallFormula {
  std::vector<int32_t> terms;
  bool exact = true;
};

CallFormula call_formula(const CompiledFunction& function);

// For each instruction, count::InstructionField::follows.
std::vector<uint8_t> find_followers(const CompiledFunction& function);
// If that one does not jump.
size_t next_dispatched(std::span<const Opline> oplines, size_t index);

}  // namespace hotline::php
