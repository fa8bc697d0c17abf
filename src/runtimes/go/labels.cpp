#include "runtimes/go/labels.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "runtimes/kit/task_names.h"

namespace hotline::go {
namespace {

constexpr uint32_t kMostLabels = 8;
constexpr uint32_t kLongestLabel = 128;

struct GoString {
  Address start = 0;
  uint64_t size = 0;
};

// runtime/pprof/label.go has a slice of keys and values in turn. Until 1.23 it had a map (runtime/map.go),
// whose only bucket holds up to eight keys and then their values, in the order in which they were added.
struct Shape {
  uint32_t count_at, entries_at;  // In the slice or the map.
  uint32_t first_key, key_to_key, key_to_value;
};
constexpr Shape kSlice{8, 0, 0, 2 * sizeof(GoString), sizeof(GoString)};
constexpr Shape kMap{0, 16, 8, sizeof(GoString), kMostLabels * sizeof(GoString)};

std::string without_ids(std::string_view text) {
  const size_t path = text.find("://") == text.npos ? text.find('/') : 0;
  if (path == text.npos) return kit::task_of_name(text);
  return kit::task_of_name(text.substr(0, path)) + kit::task_of_uri(text.substr(path));
}

}  // namespace

void copy_labels(Recipe& recipe, const Layout& layout, Recipe::Value labels) {
  const Shape& shape = layout.labels_are_a_map ? kMap : kSlice;
  const auto holder = recipe.variable(labels);
  if (layout.labels_are_a_map) {
    recipe.copy(labels, 0, sizeof(Address));
    recipe.assign(holder, recipe.load(labels, 0));
  }
  recipe.copy(holder, 0, std::max(shape.count_at, shape.entries_at) + sizeof(Address));
  const auto key = recipe.add(recipe.load(holder, shape.entries_at), shape.first_key);
  const auto end =
      recipe.add(key, recipe.load(holder, shape.count_at), static_cast<int32_t>(shape.key_to_key));
  recipe.repeat_while(key, Recipe::Test::below, end, kMostLabels, [&] {
    for (const uint32_t at : {0U, shape.key_to_value}) {
      recipe.copy(key, at, sizeof(GoString));
      const auto start = recipe.load(key, at);
      recipe.copy_block(start, recipe.add(start, recipe.load(key, at + sizeof(Address))), kLongestLabel);
    }
    recipe.assign(key, recipe.add(key, shape.key_to_key));
  });
}

std::string_view LabelReader::task(const SnapshotMemory& memory, const Layout& layout, Address labels) {
  constexpr size_t kMostTasks = 4096;
  const Shape& shape = layout.labels_are_a_map ? kMap : kSlice;
  const Address holder = layout.labels_are_a_map ? memory.word(labels).value_or(0) : labels;
  const uint64_t count = memory.word(holder + shape.count_at).value_or(0);
  if (count > kMostLabels) return "[more than eight labels]";
  const Address keys = memory.word(holder + shape.entries_at).value_or(0) + shape.first_key;
  texts_.clear();
  joined_.clear();
  for (uint64_t i = 0; i < 2 * count; ++i) {
    const auto text = memory.read<GoString>(keys + i / 2 * shape.key_to_key + i % 2 * shape.key_to_value);
    const size_t size = text ? std::min<uint64_t>(text->size, kLongestLabel) : 0;
    const Bytes bytes = text ? slice(memory.view(text->start, size), 0, size) : Bytes{};
    if (!text || bytes.size() != size) return "[labels that were not copied]";
    joined_.append(1, static_cast<char>(size)).append(texts_.emplace_back(as_text(bytes)));
  }
  if (tasks_.size() == kMostTasks) tasks_.clear();
  const auto [entry, is_new] = tasks_.try_emplace(joined_);
  if (!is_new) return entry->second;
  std::vector<std::string> pairs;
  for (size_t i = 0; i < texts_.size(); i += 2)
    pairs.push_back(without_ids(texts_[i]) + "=" + without_ids(texts_[i + 1]));
  std::ranges::sort(pairs);
  return entry->second = absl::StrJoin(pairs, " ");
}

}  // namespace hotline::go
