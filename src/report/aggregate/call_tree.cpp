#include "report/aggregate/call_tree.h"

namespace hotline {
namespace {

constexpr int kLongestCycle = 16;

}  // namespace

CallTree::NodeId CallTree::descend(NodeId parent, RowId row, bool inlined) {
  NodeId& child = edges_.child(parent, row);
  if (child == 0) child = fold_repeat(parent, row);
  if (child == 0) {
    child = nodes_.size();
    nodes_.push_back({parent, row, inlined});
  }
  if (!inlined) nodes_[child].inlined = false;
  return child;
}

// If `row` would complete the second turn of a cycle, the end of the first turn; otherwise 0.
CallTree::NodeId CallTree::fold_repeat(NodeId parent, RowId row) {
  NodeId end = parent;
  for (int length = 1; length <= kLongestCycle && end != 0; ++length, end = nodes_[end].parent) {
    if (nodes_[end].row != row) continue;
    NodeId first = nodes_[end].parent;
    NodeId second = parent;
    for (; second != end && first != 0 && nodes_[first].row == nodes_[second].row;
         second = nodes_[second].parent) {
      first = nodes_[first].parent;
    }
    if (second != end) continue;
    for (NodeId node = end; node != first; node = nodes_[node].parent) nodes_[node].recursive = true;
    return end;
  }
  return 0;
}

}  // namespace hotline
