#pragma once

#include <functional>
#include <map>
#include <string>

#include "profile/tally.h"

namespace hotline {

// The lines of one function. Beneath each stand its instructions, and the lines of what it inlines.
struct LineTree {
  using LineKey = std::tuple<FunctionId, StringId, uint32_t>;  // A function, a file and a line.
  // A module and an address in it, or no module and a bytecode index.
  using Position = std::pair<ModuleId, uint64_t>;

  struct Instruction {
    Cost cost;
    std::string text;    // At most the opcode, until it is described.
    StringId handler{};  // The one that was seen to run.
  };
  struct Line {
    Cost cost;
    std::map<Position, Instruction> instructions;
    std::map<LineKey, Line> inlined;
  };

  // Inlining deeper than this is not followed.
  static constexpr size_t kMaxDepth = 32;

  FunctionId function{};
  std::map<LineKey, Line> lines;
};

// Gives the samples of inlined lines that `folds` to the lines that call them. False if there is none.
using Folds = std::function<bool(FunctionId, const Cost&)>;
bool fold_inlined(std::map<LineTree::LineKey, LineTree::Line>& lines, const Folds& folds);

// `function` is one of same_functions().
LineTree line_tree(const Profile& profile, FunctionId function);

}  // namespace hotline
