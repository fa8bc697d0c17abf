#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "profile/profile.h"

namespace hotline {

// Finds a node's child by its label, in a tree whose nodes are numbered from 0, the root. Most nodes of a
// call tree have one child, made right after them, so only further ones cost a hash table's cache misses.
template <typename Node>
class TreeEdges {
 public:
  // 0 for a new edge, which the caller sets before it asks for another.
  Node& child(Node parent, uint32_t label) {
    while (first_.size() <= index_of(parent)) first_.emplace_back();
    Edge& first = first_[index_of(parent)];
    if (first.child == Node{}) first.label = label;
    return first.label == label ? first.child : others_[uint64_t{index_of(parent)} << 32 | label];
  }

 private:
  struct Edge {
    uint32_t label = 0;
    Node child{};
  };

  std::vector<Edge> first_;
  absl::flat_hash_map<uint64_t, Node> others_;
};

// Adds `stack` to `stacks`, unless `edges` know that it is there.
inline StackId intern_stack(const Stack& stack, TreeEdges<StackId>& edges, Table<StackId, Stack>& stacks) {
  StackId& id = edges.child(stack.caller, index_of(stack.location) << 1 | (stack.vm_frame ? 1 : 0));
  if (id == StackId::none) id = stacks.add(stack);
  return id;
}

}  // namespace hotline
