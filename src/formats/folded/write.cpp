#include "formats/folded/write.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.h"
#include "formats/folded/read.h"
#include "profile/labels.h"
#include "profile/tally.h"
#include "profile/tree_edges.h"

namespace hotline {
namespace {

// Stacks that read the same as text share a node, whatever their addresses.
class TextTree {
 public:
  using Label = uint32_t;
  using Node = uint32_t;
  static constexpr Node kRoot = 0;

  Label label(std::string_view name) {
    const auto [entry, is_new] = label_index_.try_emplace(escaped(name), labels_.size());
    if (is_new) labels_.push_back(entry->first);
    return entry->second;
  }

  Node child(Node parent, Label label) {
    Node& node = edges_.child(parent, label);
    if (node == kRoot) {
      node = nodes_.size();
      const Node sibling = std::exchange(nodes_[parent].last_child, node);
      nodes_.push_back({.label = label, .earlier_sibling = sibling, .is_callee = parent != kRoot});
    }
    return node;
  }

  void add(Node node, int64_t weight) { nodes_[node].weight += weight; }

  void write(const TextSink& sink) {
    avoid_looking_differential();
    TextOutput out(sink);
    std::string path;
    std::vector<std::pair<Node, size_t>> pending{{kRoot, 0}};  // With the length of the parent's path.
    while (!pending.empty()) {
      const auto [id, length] = pending.back();
      pending.pop_back();
      const Entry& node = nodes_[id];
      path.resize(length);
      if (length > 0) path += ';';
      if (id != kRoot) path += labels_[node.label];
      if (node.weight != 0) out.print(FMT_COMPILE("{} {}\n"), path, node.weight);
      const size_t others = pending.size();
      for (Node child = node.last_child; child != kRoot; child = nodes_[child].earlier_sibling) {
        pending.emplace_back(child, path.size());
      }
      std::sort(pending.begin() + others, pending.end(), [&](const auto& a, const auto& b) {
        return labels_[nodes_[a.first].label] > labels_[nodes_[b.first].label];
      });
    }
    out.flush();
  }

 private:
  struct Entry {
    Label label = 0;
    Node last_child = kRoot;
    Node earlier_sibling = kRoot;
    bool is_callee = false;
    int64_t weight = 0;
  };

  // If every line ended in two numbers, the first would be read as a count.
  void avoid_looking_differential() {
    const auto is_plain = [&](const Entry& node) {
      return node.weight != 0 && node.is_callee && !ends_in_count(labels_[node.label]);
    };
    if (std::ranges::any_of(nodes_, is_plain)) return;
    for (std::string& label : labels_) {
      if (ends_in_count(label)) label.replace(label.rfind(' '), 1, "\\x20");
    }
  }

  // The format has no quoting, so whatever would end a frame or a line is spelled \xNN.
  static std::string escaped(std::string_view name) {
    if (name.empty()) return "[unknown: no name]";
    std::string text = absl::StrReplaceAll(printable(name), {{";", "\\x3b"},
                                                             {"\u2028", "\\xe2\\x80\\xa8"},
                                                             {"\u2029", "\\xe2\\x80\\xa9"},
                                                             {"\ufeff", "\\xef\\xbb\\xbf"}});
    if (text.back() == ' ') text.replace(text.size() - 1, 1, "\\x20");
    const bool would_hide_line = text[0] == ' ' || is_folded_comment(text + ' ');
    return would_hide_line ? fmt::format("\\x{:02x}{}", text[0], text.substr(1)) : text;
  }

  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, Label> label_index_;
  std::vector<Entry> nodes_ = std::vector<Entry>(1);
  TreeEdges<Node> edges_;
};

class StackFolder {
 public:
  StackFolder(const Profile& profile, const FoldedOptions& options)
      : profile_(profile), options_(options), placed_(profile.stacks.size()) {
    for (const Location& location : profile.locations) {
      for (const Frame& frame : location.frames) labels_.add(label(frame));
      labels_.end_location();
    }
  }

  TextTree fold() && {
    // Samples of one prefix are taken together, because a stack's node is remembered under only one.
    std::vector<std::pair<TextTree::Node, const Sample*>> samples;
    samples.reserve(profile_.samples.size());
    for (const Sample& sample : profile_.samples) samples.emplace_back(prefix_node(sample), &sample);
    if (!std::ranges::is_sorted(samples)) std::ranges::sort(samples);
    for (const auto& [prefix, sample] : samples) tree_.add(stack_node(prefix, sample->stack), sample->weight);
    return std::move(tree_);
  }

 private:
  struct Placed {
    TextTree::Node prefix = UINT32_MAX;
    TextTree::Node node = 0;
  };

  TextTree::Node prefix_node(const Sample& sample) {
    if (!options_.process && !options_.thread && !options_.task) return TextTree::kRoot;
    TextTree::Node& node = prefixes_[{sample.thread, sample.task}];
    if (node != TextTree::kRoot) return node;
    const auto descend = [&](const std::string& name) { node = tree_.child(node, tree_.label(name)); };
    if (options_.process) descend(process_label(profile_, profile_[sample.thread].process));
    if (options_.thread) descend(thread_label(profile_, sample.thread));
    if (options_.task) descend(task_label(profile_, sample.task));
    return node;
  }

  TextTree::Node stack_node(TextTree::Node prefix, StackId stack) {
    if (stack == StackId::none) return tree_.child(prefix, tree_.label("[no stack]"));
    for (; stack != StackId::none && placed_[index_of(stack)].prefix != prefix;
         stack = profile_[stack].caller) {
      unplaced_.push_back(stack);
    }
    TextTree::Node node = stack == StackId::none ? prefix : placed_[index_of(stack)].node;
    for (; !unplaced_.empty(); unplaced_.pop_back()) {
      const std::span<const TextTree::Label> here = labels_[profile_[unplaced_.back()].location];
      for (auto label = here.rbegin(); label != here.rend(); ++label) node = tree_.child(node, *label);
      placed_[index_of(unplaced_.back())] = {prefix, node};
    }
    return node;
  }

  TextTree::Label label(const Frame& frame) {
    const bool has_line = options_.lines && frame.line != 0;
    const StringId name = profile_[frame.function].name;
    const StringId file = has_line ? file_of(profile_, frame) : StringId::none;
    const auto [entry, is_new] = frames_.try_emplace({name, file, has_line ? frame.line : 0});
    if (is_new) {
      entry->second = tree_.label(
          has_line ? fmt::format("{} ({}:{})", profile_[name], profile_[file], frame.line) : profile_[name]);
    }
    return entry->second;
  }

  const Profile& profile_;
  const FoldedOptions& options_;
  TextTree tree_;
  absl::flat_hash_map<std::pair<ThreadId, StringId>, TextTree::Node> prefixes_;
  absl::flat_hash_map<std::tuple<StringId, StringId, uint32_t>, TextTree::Label> frames_;
  LocationRows labels_;
  std::vector<Placed> placed_;  // By stack.
  std::vector<StackId> unplaced_;
};

}  // namespace

void write_folded(const Profile& profile, const FoldedOptions& options, const TextSink& sink) {
  StackFolder(profile, options).fold().write(sink);
}

}  // namespace hotline
