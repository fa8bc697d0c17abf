#include "formats/folded/write.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/folded/read.h"
#include "profile/labels.h"

namespace hotline {
namespace {

constexpr size_t kPieceSize = size_t{1} << 16;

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
    const auto [entry, is_new] = node_index_.try_emplace({parent, label}, nodes_.size());
    if (is_new) {
      nodes_[parent].children.push_back(entry->second);
      nodes_.push_back({.label = label});
    }
    return entry->second;
  }

  void add(Node node, int64_t weight) { nodes_[node].weight += weight; }

  void write(const std::function<void(std::string_view)>& output) {
    std::string text;
    std::string path;
    std::vector<std::pair<Node, size_t>> pending{{kRoot, 0}};  // With the length of the parent's path.
    while (!pending.empty()) {
      const auto [id, length] = pending.back();
      pending.pop_back();
      Entry& node = nodes_[id];
      path.resize(length);
      if (id != kRoot) path.append(length == 0 ? "" : ";").append(labels_[node.label]);
      if (node.weight != 0) text.append(path).append(fmt::format(" {}\n", node.weight));
      if (text.size() >= kPieceSize) output(std::exchange(text, {}));
      std::ranges::sort(node.children,
                        [&](Node a, Node b) { return labels_[nodes_[a].label] > labels_[nodes_[b].label]; });
      for (const Node child : node.children) pending.emplace_back(child, path.size());
    }
    output(text);
  }

 private:
  struct Entry {
    Label label = 0;
    int64_t weight = 0;
    std::vector<Node> children;
  };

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
  absl::flat_hash_map<std::pair<Node, Label>, Node> node_index_;
};

class Folder {
 public:
  Folder(const Profile& profile, const FoldedOptions& options) : profile_(profile), options_(options) {}

  void add(const Sample& sample) {
    TextTree::Node node = prefix_node(sample);
    if (sample.stack == StackId::none) node = tree_.child(node, tree_.label("[no stack]"));
    tree_.add(stack_node(node, sample.stack), sample.weight);
  }

  TextTree& tree() { return tree_; }

 private:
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
    TextTree::Node node = prefix;
    unseen_.clear();
    for (; stack != StackId::none; stack = profile_[stack].caller) {
      if (const auto known = stacks_.find({prefix, stack}); known != stacks_.end()) {
        node = known->second;
        break;
      }
      unseen_.push_back(stack);
    }
    for (auto id = unseen_.rbegin(); id != unseen_.rend(); ++id) {
      const std::vector<Frame>& frames = profile_[profile_[*id].location].frames;
      for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
        node = tree_.child(node, label(*frame));
      stacks_[{prefix, *id}] = node;
    }
    return node;
  }

  TextTree::Label label(const Frame& frame) {
    const bool has_line = options_.lines && frame.line != 0;
    const StringId name = profile_[frame.function].name;
    const auto [entry, is_new] =
        frames_.try_emplace({name, has_line ? frame.file : StringId::none, has_line ? frame.line : 0});
    if (is_new) {
      entry->second =
          tree_.label(has_line ? fmt::format("{} ({}:{})", profile_[name], profile_[frame.file], frame.line)
                               : profile_[name]);
    }
    return entry->second;
  }

  const Profile& profile_;
  const FoldedOptions& options_;
  TextTree tree_;
  absl::flat_hash_map<std::pair<ThreadId, StringId>, TextTree::Node> prefixes_;
  absl::flat_hash_map<std::pair<TextTree::Node, StackId>, TextTree::Node> stacks_;
  absl::flat_hash_map<std::tuple<StringId, StringId, uint32_t>, TextTree::Label> frames_;
  std::vector<StackId> unseen_;
};

}  // namespace

void write_folded(const Profile& profile, const FoldedOptions& options,
                  const std::function<void(std::string_view)>& output) {
  Folder folder(profile, options);
  for (const Sample& sample : profile.samples) folder.add(sample);
  folder.tree().write(output);
}

}  // namespace hotline
