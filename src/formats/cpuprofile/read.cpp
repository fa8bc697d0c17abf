#include "formats/cpuprofile/read.h"

#include <random>

#include "base/error.h"
#include "base/script_url.h"
#include "formats/common/imported.h"
#include "formats/common/lines.h"
#include "formats/cpuprofile/document.h"
#include "profile/weight.h"

namespace hotline {
namespace cpuprofile {
namespace {

constexpr int64_t kLatestMicrosecond = 4'000'000'000'000'000;

bool is_cpuprofile(Bytes bytes) {
  std::string storage;
  const std::string_view start = text_that_decides(bytes, storage);
  const auto holds = [&](std::string_view part) { return start.find(part) != start.npos; };
  return start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size())).starts_with('{') &&
         holds("\"functionName\"") && (holds("\"nodes\"") || holds("\"head\"")) && !holds("\"traceEvents\"");
}

uint32_t line_number(int64_t line) { return line > 0 && line <= UINT32_MAX ? line : 0; }

class TreeReader {
 public:
  explicit TreeReader(std::string_view json) : document_(json), places_(document_.nodes.size()) {}

  ReadResult read() {
    if (document_.nodes.empty()) fail("{}", document_.damage.empty() ? "it has no nodes" : document_.damage);
    profile_.header.capture = "cpuprofile";
    link_nodes();
    read_times();
    const bool has_hits =
        std::ranges::any_of(document_.nodes, [](const Node& node) { return node.hits.has_value(); });
    for (size_t node = 0; node < places_.size(); ++node)
      add_samples(node, has_hits ? document_.nodes[node].hits.value_or(0) : std::ssize(places_[node].times));
    std::ranges::stable_sort(profile_.samples, {}, &Sample::time);
    return {std::move(profile_), document_.damage};
  }

 private:
  static constexpr size_t kNoNode = SIZE_MAX;

  struct NodeState {
    size_t parent = kNoNode;
    std::optional<StackId> as_caller;
    std::vector<Nanoseconds> times;
  };

  size_t node_with(int64_t id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? kNoNode : found->second;
  }

  void link_nodes() {
    for (const Node& node : document_.nodes) {
      if (!by_id_.emplace(node.id, by_id_.size()).second) fail("two of its nodes have the id {}", node.id);
    }
    for (size_t index = 0; index < places_.size(); ++index) {
      const Node& node = document_.nodes[index];
      if (node.parent) places_[index].parent = node_with(*node.parent);
      for (const int64_t child : node.children) {
        if (const size_t found = node_with(child); found != kNoNode) places_[found].parent = index;
      }
    }
  }

  void read_times() {
    const std::vector<int64_t>& stamps = document_.timestamps;
    std::vector<int64_t> deltas = document_.time_deltas;
    for (size_t i = 0; i < stamps.size(); ++i) deltas.push_back(i == 0 ? 0 : stamps[i] - stamps[i - 1]);
    int64_t time = 0;
    for (size_t i = 0; i < document_.samples.size(); ++i) {
      if (i < deltas.size()) time = std::clamp<int64_t>(time + deltas[i], 0, kLatestMicrosecond);
      const size_t node = node_with(document_.samples[i]);
      if (node != kNoNode) places_[node].times.push_back(time * kMicrosecond);
      if (node == kNoNode && document_.damage.empty())
        document_.damage =
            fmt::format("damaged at sample {}: node {} is missing", i + 1, document_.samples[i]);
    }
    // The old form has these two in seconds.
    const int64_t length = document_.is_old_form ? 0 : document_.end_time - document_.start_time;
    profile_.duration = std::max(time, length) * kMicrosecond;
    if (deltas.size() < 3) return;
    // V8 sleeps between samples, so it does not quite keep the interval that it was given.
    std::ranges::nth_element(deltas, deltas.begin() + std::ssize(deltas) / 2);
    profile_.header.period = std::max<int64_t>(deltas[deltas.size() / 2], 0) * kMicrosecond;
    profile_.header.event_period_varies = true;
  }

  LocationId location_of(const Node& node, uint32_t line) {
    const std::string_view name = node.name == "(garbage collector)" ? "[garbage collection]"
                                  : node.name == "(idle)"            ? "[idle]"
                                  : node.name.empty()                ? "(anonymous)"
                                                                     : std::string_view(node.name);
    const bool is_activity = name != node.name && !node.name.empty();
    const std::string path = path_of_script(node.url);
    const StringId file = builder_.string(path);
    const FunctionId function = builder_.function(Function{
        builder_.string(name), file, line_number(node.line + 1), builder_.module(path), RuntimeKind::jit});
    const FrameKind kind = is_activity     ? FrameKind::activity
                           : node.line < 0 ? FrameKind::builtin
                                           : FrameKind::jit;
    return builder_.location(Location{.frames = {{function, file, line, kind}}});
  }

  // V8 does not record the lines of calls.
  StackId callers_of(size_t node) {
    std::vector<size_t> unplaced;
    size_t top = node;
    for (; places_[top].parent != kNoNode && !places_[places_[top].parent].as_caller;
         top = places_[top].parent) {
      unplaced.push_back(places_[top].parent);
      check_stack_depth(unplaced.size());  // Which also ends a cycle.
    }
    StackId stack = places_[top].parent != kNoNode ? *places_[places_[top].parent].as_caller
                    : document_.nodes[top].name == "(root)"
                        ? StackId::none
                        : builder_.stack(StackId::none,
                                         builder_.location({truncated_frame("the file lacks its callers")}));
    for (size_t i = unplaced.size(); i-- > 0;) {
      const Node& caller = document_.nodes[unplaced[i]];
      if (caller.name != "(root)") stack = builder_.stack(stack, location_of(caller, 0));
      places_[unplaced[i]].as_caller = stack;
    }
    return stack;
  }

  // A node has its hits by line, and its samples by time. Those beyond its hits are no ticks of the timer.
  void add_samples(size_t index, int64_t hits) {
    if (hits == 0) return;
    add_weight(total_weight_, hits);
    const Node& node = document_.nodes[index];
    const StackId callers = callers_of(index);
    std::vector<Nanoseconds>& times = places_[index].times;
    // Which sample was on which line is not known. In order, the lines would seem to take turns.
    if (node.lines.size() > 1) std::ranges::shuffle(times, dice_);
    std::vector<Node::LineTicks> lines = node.lines;
    lines.push_back({0, hits});
    for (const auto& [line, ticks] : lines) {
      int64_t left = std::min(ticks, hits);
      hits -= left;
      if (left == 0) continue;
      const StackId stack = builder_.stack(callers, location_of(node, line_number(line)));
      for (; left > 0 && !times.empty(); --left, times.pop_back())
        profile_.samples.push_back({.time = times.back(), .stack = stack});
      if (left > 0) profile_.samples.push_back({.weight = left, .stack = stack});
    }
  }

  Document document_;
  std::vector<NodeState> places_;
  absl::flat_hash_map<int64_t, size_t> by_id_;
  ProfileBuilder builder_;
  Profile& profile_ = builder_.profile();
  int64_t total_weight_ = 0;
  std::minstd_rand dice_;
};

ReadResult read_cpuprofile(const Input& input, const OpenOptions& options) {
  require_only_event({}, options);
  std::string storage;
  return TreeReader(decoded_text(input.bytes(), storage)).read();
}

}  // namespace
}  // namespace cpuprofile

const Format kCpuProfileFormat{"V8's .cpuprofile", cpuprofile::is_cpuprofile, cpuprofile::read_cpuprofile};

}  // namespace hotline
