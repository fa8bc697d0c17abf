#include "report/annotate/line_tree.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "profile/labels.h"
#include "report/aggregate/rows.h"

namespace hotline {
namespace {

using Lines = std::map<LineTree::LineKey, LineTree::Line>;

// The costs in the tree that a location counts towards, from its frame `outermost` down; innermost first.
std::vector<Cost*> costs_along(const Profile& profile, const std::vector<FunctionId>& same,
                               const Location& location, size_t outermost, Lines* lines) {
  std::vector<Cost*> path;
  for (size_t i = outermost + 1; i-- > 0 && outermost - i < LineTree::kMaxDepth;) {
    const Frame& frame = location.frames[i];
    const FunctionId function = same[index_of(frame.function)];
    LineTree::Line& line = (*lines)[{function, file_of(profile, frame), frame.line}];
    path.push_back(&line.cost);
    if (frame.bytecode_index >= 0) {
      LineTree::Instruction& instruction = line.instructions[{ModuleId::none, frame.bytecode_index}];
      if (frame.opcode != StringId::none) instruction.text = profile[frame.opcode];
      if (frame.handler != StringId::none) instruction.handler = frame.handler;
      path.push_back(&instruction.cost);
    } else if (i == 0 && location.address != 0 && location.module != ModuleId::none) {
      path.push_back(&line.instructions[{location.module, location.address}].cost);
    }
    lines = &line.inlined;
  }
  std::ranges::reverse(path);
  return path;
}

// Gives each line the samples of its instructions, and drops what was not sampled.
void settle(Lines& lines) {
  for (auto& [place, line] : lines) {
    std::erase_if(line.instructions, [](const auto& each) { return !each.second.cost.any(); });
    for (const auto& each : line.instructions) line.cost.self += each.second.cost.self;
    settle(line.inlined);
  }
  std::erase_if(lines, [](const auto& each) { return !each.second.cost.any(); });
}

int64_t self_with_inlined(const LineTree::Line& line) {
  int64_t self = line.cost.self;
  for (const auto& each : line.inlined) self += self_with_inlined(each.second);
  return self;
}

}  // namespace

bool fold_inlined(Lines& lines, const Folds& folds) {
  bool any = false;
  for (auto& each : lines) {
    LineTree::Line& line = each.second;
    any |= 0 != std::erase_if(line.inlined, [&](const auto& inner) {
             if (!folds(std::get<FunctionId>(inner.first), inner.second.cost)) return false;
             line.cost.self += self_with_inlined(inner.second);
             return true;
           });
    any |= fold_inlined(line.inlined, folds);
  }
  return any;
}

LineTree line_tree(const Profile& profile, FunctionId function) {
  constexpr RowId kElsewhere = 1;
  const std::vector<FunctionId> same = same_functions(profile);
  LineTree tree{function};
  absl::flat_hash_map<Cost*, RowId> row_of;
  LocationRows rows;
  for (const Location& location : profile.locations) {
    bool claimed = false;
    for (size_t i = 0; i < location.frames.size(); ++i) {
      if (same[index_of(location.frames[i].function)] != function) continue;
      if (!std::exchange(claimed, true) && i >= LineTree::kMaxDepth) rows.add(kElsewhere);
      for (Cost* cost : costs_along(profile, same, location, i, &tree.lines)) {
        rows.add(row_of.try_emplace(cost, kElsewhere + 1 + row_of.size()).first->second);
      }
    }
    if (!claimed) rows.add(kElsewhere);
    rows.end_location();
  }
  const std::vector<Cost> costs = tally(profile, rows, kElsewhere + 1 + row_of.size());
  for (const auto& [cost, row] : row_of) *cost = costs[row];
  settle(tree.lines);
  return tree;
}

}  // namespace hotline
