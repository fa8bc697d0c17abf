#include "formats/callgrind/cycles.h"

namespace hotline::callgrind {
namespace {

using Graph = std::vector<std::vector<uint32_t>>;

// Calls `finish` for each node that is first reached from `root`, after all that it leads to.
template <typename Finish>
void search_from(uint32_t root, const Graph& graph, std::vector<bool>& seen, Finish finish) {
  if (seen[root]) return;
  seen[root] = true;
  for (std::vector<std::pair<uint32_t, uint32_t>> path{{root, 0}}; !path.empty();) {
    auto& [node, tried] = path.back();
    if (tried == graph[node].size()) {
      finish(node);
      path.pop_back();
    } else if (const uint32_t next = graph[node][tried++]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
}

}  // namespace

// Kosaraju's algorithm.
std::vector<uint32_t> find_cycles(const Graph& callees) {
  Graph callers(callees.size());
  std::vector<uint32_t> finished;
  std::vector<bool> seen(callees.size());
  for (uint32_t node = 0; node < callees.size(); ++node) {
    for (const uint32_t callee : callees[node]) callers[callee].push_back(node);
    search_from(node, callees, seen, [&](uint32_t each) { finished.push_back(each); });
  }
  std::vector<uint32_t> cycles(callees.size());
  seen.flip();
  for (auto root = finished.rbegin(); root != finished.rend(); ++root)
    search_from(*root, callers, seen, [&](uint32_t each) { cycles[each] = *root; });
  return cycles;
}

}  // namespace hotline::callgrind
