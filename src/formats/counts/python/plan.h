#pragma once

#include <bit>

#include "base/bytes.h"
#include "formats/counts/flow.h"
#include "formats/counts/python/dialect.h"

// Where the counters of one Python code object go. The agent rewrites the code by this plan, and the reader
// makes it again to solve the counts.
//
// A counter is three instructions: load an object of the agent's, negate it, drop the result. No jump is led
// round a counter, so one can stand in two places only:
//
//     ...             the block before
//     [counter]       counts the falls from there
//   label:
//     RESUME          whatever must stay first
//     [counter]       counts the block, which is therefore two nodes of the graph: its head and its body
//     ...
//
// A frame may also leave an instruction by no edge: with an exception, or by standing there when the process
// ends. The agent counts those "departures" by their place in the new code. A fork's frames arrive by no
// edge, which counts as -1 of them.
//
// Places are in code units, of two bytes.

namespace hotline::count {

struct PythonPlan {
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Instruction {
    uint32_t old_start = 0;  // With its EXTENDED_ARGs, as are all starts.
    uint32_t argument = 0;   // In the new code.
    uint8_t opcode = 0;
    uint8_t old_prefixes = 0;
    uint8_t prefixes = 0;
    uint8_t caches = 0;
    bool stays_first = false;
    // 3.11's throw() takes SEND's distance from the unit before the yield, so a NOP there repeats it.
    bool repeats_send = false;
    uint32_t target = kNone;
    uint32_t handler = kNone;
    uint32_t node = kNone;  // kNone before the RESUME that starts the body.
    // What comes before it in the new code, in this order.
    uint32_t begin = 0;
    uint32_t fall_counter = kNoCounter;
    uint32_t label = 0;
    uint32_t block_counter = kNoCounter;
    uint32_t start = 0;

    uint32_t end() const { return start + prefixes + 1 + caches; }
  };

  struct Handler {
    uint32_t target = 0;  // An instruction.
    uint32_t depth_and_lasti = 0;
    bool operator==(const Handler&) const = default;
  };

  struct Edge {
    uint32_t from = 0;
    uint32_t to = 0;
    uint32_t before = kNone;  // The instruction before which it can be counted.
    bool is_rare = false;
    uint32_t counter = kNoCounter;
  };

  // Throws if the code is not what CPython's compiler makes. Counter n will be constant `first_constant` + n.
  PythonPlan(const PythonDialect& dialect, Bytes code, Bytes exception_table, uint32_t first_constant);

  uint32_t units() const { return instructions.back().end(); }
  // The instruction that holds a unit of the new code, or follows the counter that does.
  uint32_t instruction_at(uint32_t unit) const;
  uint32_t old_unit(uint32_t unit) const;
  uint32_t new_unit(uint32_t old_unit) const;

  const PythonDialect& dialect;
  uint32_t first_constant;
  std::vector<Instruction> instructions;
  std::vector<Handler> handlers;
  std::vector<Edge> edges;
  uint32_t outside = 0;
  uint32_t counters = 0;
};

// How many EXTENDED_ARGs it takes.
inline uint8_t prefixes_for(uint32_t argument) { return (std::bit_width(argument | 1) - 1) / 8; }

}  // namespace hotline::count
