#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "profile/tree_edges.h"

namespace hotline::svg {

// The stacks of one profile or two, by the names of their functions.
class FlameTree {
 public:
  enum class NodeId : uint32_t { root };
  enum class Paint : uint8_t { native, kernel, managed, unknown };

  struct Node {
    uint32_t name = 0;
    NodeId parent{};
    Paint paint{};
    // With all that it calls.
    double before = 0;
    double after = 0;
    double variance = 0;  // Of their difference.
    double width = 0;     // Each stack has the greater of its two amounts, so that what is gone shows too.
  };

  explicit FlameTree(bool lines) : lines_(lines) {}

  // A negative amount, as in a difference that another tool made, counts as before.
  void add(const Profile& profile, double scale,
           const std::function<double(const Header&, int64_t)>& variance_of);
  // Adds up the amounts. Nothing may be added afterwards.
  void finish();

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  const std::string& name(NodeId id) const { return names_[nodes_[id].name]; }
  // Those at least that wide, by name.
  std::vector<std::vector<NodeId>> children(double least_width) const;

 private:
  uint32_t name_index(const std::string& name);
  NodeId child(NodeId parent, uint32_t name, Paint paint);

  bool lines_;
  Table<NodeId, Node> nodes_;
  TreeEdges<NodeId> edges_;
  std::vector<std::string> names_{"all"};
  absl::flat_hash_map<std::string, uint32_t> name_indexes_;
};

}  // namespace hotline::svg
