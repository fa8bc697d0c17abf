#pragma once

#include <vector>

#include "profile/tally.h"
#include "profile/tree_edges.h"

namespace hotline {

// Paths of rows, merged. A run of rows that repeats at once is kept once: a b b b c becomes a b c, and
// a b a b a b c becomes a b c. So a path keeps every row that it had, and every call in it happened.
class CallTree {
 public:
  using NodeId = uint32_t;  // The root is 0, and a node comes after its parent.
  struct Node {
    NodeId parent = 0;
    RowId row = 0;
    bool inlined = false;    // Every time that it was reached.
    bool recursive = false;  // Repeats were folded into it.
  };

  // Where a call from `parent` to `row` leads: a child, or for a repeat an earlier node.
  NodeId descend(NodeId parent, RowId row, bool inlined);
  const std::vector<Node>& nodes() const& { return nodes_; }
  std::vector<Node> nodes() && { return std::move(nodes_); }

 private:
  NodeId fold_repeat(NodeId parent, RowId row);

  std::vector<Node> nodes_{Node{}};
  TreeEdges<NodeId> edges_;
};

}  // namespace hotline
