#include "view/page_profile.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "base/text.h"
#include "profile/labels.h"
#include "report/aggregate/call_tree.h"
#include "report/overview.h"
#include "report/text/row_table.h"
#include "view/columns.h"

namespace hotline {
namespace {

// Time is cut into this many slices, which is about as fine as a mouse can choose.
constexpr uint32_t kSlices = 1000;
constexpr size_t kMostWaitPieces = 4'000'000;
constexpr size_t kMostMarks = 2000;

// Numbers things as they are first seen. The default value is always number 0.
template <typename Value>
struct Numbering {
  uint32_t operator()(const Value& value) {
    const auto [entry, is_new] = numbers.try_emplace(value, values.size());
    if (is_new) values.push_back(value);
    return entry->second;
  }
  std::vector<Value> values{Value{}};
  absl::flat_hash_map<Value, uint32_t> numbers{{Value{}, 0}};
};

Json printable_list(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(printable(text));
  return list;
}

class PageEncoder {
 public:
  explicit PageEncoder(const Selection& selection)
      : selection_(selection),
        profile_(selection.profile),
        same_(same_functions(profile_)),
        sites_at_(profile_.locations.size()) {
    for (const Sample& sample : profile_.samples) last_time_ = std::max(last_time_, sample.time);
    span_ = std::max(profile_.duration, last_time_);
  }

  PageProfile run() && {
    add_samples(add_frames());
    add_sites();
    add_functions();
    add_header();
    pack_columns(columns_, page_.json);
    page_.functions = std::move(functions_.values);
    page_.files = std::move(files_.values);
    return std::move(page_);
  }

 private:
  // A site is all that the page knows of a frame, apart from its caller.
  struct Site {
    uint32_t number = 0;
    uint32_t function = 0;
    bool inlined = false;
  };

  Site site_of(const Frame& frame) {
    const FunctionId id = same_[index_of(frame.function)];
    const uint32_t function = functions_(id);
    const uint32_t file = files_(file_of(profile_, frame));
    const std::array<int64_t, 8> fields{function,
                                        file,
                                        frame.line,
                                        static_cast<int>(frame.kind),
                                        frame.inlined,
                                        frame.bytecode_index,
                                        labels_(instruction_label(profile_, frame, Key::opcode)),
                                        labels_(instruction_label(profile_, frame, Key::handler))};
    const size_t known = sites_.values.size();
    const uint32_t number = sites_(fields);
    if (number == known && frame.line != 0) page_.sampled_lines[{function, file}].insert(frame.line);
    return {number, function, frame.inlined};
  }

  // Outermost first.
  std::span<const Site> sites_at(LocationId location) {
    auto& sites = sites_at_[index_of(location)];
    if (sites.empty()) {
      const std::vector<Frame>& frames = profile_[location].frames;
      for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) sites.push_back(site_of(*frame));
    }
    return sites;
  }

  // Writes the tree of frames depth first, and gives for each sampled stack the number of its leaf: the
  // frame where it ends. Frame 0 is the root, and is leaf 0.
  std::vector<uint32_t> add_frames() {
    struct Path {
      uint32_t depth = 0;
      CallTree::NodeId node = 0;
    };
    Column& rises = columns_["frameRise"];
    Column& sites = columns_["frameSite"];
    Column& folds = columns_["frameFold"];
    for (Column* column : {&rises, &sites, &folds}) column->reserve(profile_.stacks.size());
    Column& leaf_steps = columns_["leafStep"] = {0};
    const std::vector<Cost> costs = stack_costs(profile_);
    std::vector<uint32_t> leaf_of(profile_.stacks.size());
    size_t last_leaf = 0;
    std::vector<Path> open{Path{}};
    uint32_t last_depth = 0;
    CallTree tree;
    const auto enter = [&](StackId id) {
      Path path = open.back();
      for (const Site& site : sites_at(profile_[id].location)) {
        rises.push_back(last_depth - path.depth);
        last_depth = ++path.depth;
        sites.push_back(site.number);
        const size_t node_count = tree.nodes().size();
        path.node = tree.descend(path.node, site.function, site.inlined);
        folds.push_back(static_cast<int64_t>(node_count - path.node));
      }
      open.push_back(path);
      if (costs[index_of(id)].self == 0) return;
      leaf_of[index_of(id)] = leaf_steps.size();
      leaf_steps.push_back(static_cast<int64_t>(sites.size() - std::exchange(last_leaf, sites.size())));
    };
    walk_stacks(profile_, costs, enter, [&](StackId) { open.pop_back(); });

    Column& flags = columns_["nodeFlags"];
    for (const CallTree::Node& node : tree.nodes())
      flags.push_back((node.inlined ? 1 : 0) | (node.recursive ? 2 : 0));
    return leaf_of;
  }

  void add_sites() {
    size_t field = 0;
    for (const char* name : {"siteFunction", "siteFile", "siteLine", "siteKind", "siteInlined",
                             "siteBytecode", "siteOpcode", "siteHandler"}) {
      Column& column = columns_[name];
      for (const auto& fields : sites_.values) column.push_back(fields[field]);
      ++field;
    }
  }

  uint32_t slice_of(Nanoseconds time) const {
    return static_cast<uint32_t>(__int128{std::min(time, span_)} * kSlices / (__int128{span_} + 1));
  }

  template <typename Add>
  void spread_over_slices(const Sample& sample, const Add& add) const {
    const auto before = [&](uint32_t slice) -> int64_t {
      if (slice == 0 || slice == kSlices) return slice == 0 ? 0 : sample.weight;
      return weight_before(profile_.header, sample, (static_cast<double>(span_) + 1) * slice / kSlices);
    };
    uint32_t slice = slice_of(sample.time);
    while (before(slice) != 0) --slice;
    for (; before(slice) != sample.weight; ++slice) add(slice, before(slice + 1) - before(slice));
  }

  // A cell holds the samples of one thread in one state and slice, summed by leaf.
  struct Entry {
    uint64_t cell = 0;
    uint32_t leaf = 0;
    int64_t weight = 0;
  };

  void add_samples(const std::vector<uint32_t>& leaf_of) {
    std::vector<Entry> entries;
    entries.reserve(profile_.samples.size());
    for (const Sample& sample : profile_.samples) {
      const uint64_t lane = uint64_t{threads_(sample.thread)} * 2 + (sample.state == ThreadState::waiting);
      const auto add = [&](uint32_t slice, int64_t weight) {
        if (weight != 0) entries.push_back({lane * kSlices + slice, leaf_of[index_of(sample.stack)], weight});
      };
      if (sample.state == ThreadState::waiting &&
          entries.size() < profile_.samples.size() + kMostWaitPieces) {
        spread_over_slices(sample, add);
      } else {
        add(slice_of(sample.time), sample.weight);
      }
    }
    std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.cell, entry.leaf); });
    add_cells(entries);
  }

  void add_cells(const std::vector<Entry>& entries) {
    Column& cell_steps = columns_["cellStep"];
    Column& cell_sizes = columns_["cellSize"];
    Column& entry_steps = columns_["entryStep"];
    Column& weights = columns_["entryWeight"];
    Entry last;
    for (const Entry& entry : entries) {
      const bool starts_cell = weights.empty() || entry.cell != last.cell;
      if (starts_cell) {
        cell_steps.push_back(static_cast<int64_t>(entry.cell - last.cell));
        cell_sizes.push_back(0);
        last.leaf = 0;
      }
      if (starts_cell || entry.leaf != last.leaf) {
        ++cell_sizes.back();
        entry_steps.push_back(entry.leaf - last.leaf);
        weights.push_back(0);
      }
      weights.back() += entry.weight;
      last = entry;
    }
  }

  void add_functions() {
    const std::vector<uint64_t> calls = calls_of_functions(profile_);
    Json& names = page_.json["functions"];
    for (const FunctionId id : functions_.values) {
      const Function& function = profile_[id];
      names.push_back(id == FunctionId::none ? "[no stack]" : printable(profile_[function.name]));
      columns_["functionFile"].push_back(files_(function.file));
      columns_["functionLine"].push_back(function.start_line);
      columns_["functionModule"].push_back(
          labels_(std::string(base_name(profile_[profile_[function.module].path]))));
      columns_["functionRuntime"].push_back(static_cast<int>(function.runtime));
      columns_["functionCalls"].push_back(static_cast<int64_t>(calls[index_of(id)]));
    }
    for (const StringId file : files_.values)
      page_.json["files"].push_back(printable(place_label(profile_[file], 0)));
    page_.json["labels"] = printable_list(labels_.values);
  }

  void add_header() {
    const Overview overview = overview_of(selection_);
    Json& json = page_.json;
    json["unit"] = printable(profile_.header.unit);
    json["facts"] = printable_list(overview.facts);
    json["warnings"] = printable_list(overview.warnings);
    json["notes"] = printable_list(overview.notes);
    json["wall"] = profile_.header.wall;
    json["seconds"] = last_time_ == 0 ? 0 : static_cast<double>(span_) / kSecond;
    json["slices"] = kSlices;
    Json& marks = json["marks"] = Json::array();
    const size_t step = profile_.marks.size() / kMostMarks + 1;
    for (size_t i = 0; i < profile_.marks.size(); i += step) {
      const Mark& mark = profile_.marks[i];
      marks.push_back({{"slice", slice_of(mark.time)},
                       {"thread", threads_(mark.thread)},
                       {"text", printable(profile_[mark.text])}});
    }
    if (step > 1) json["notes"].push_back("the timeline shows one mark in " + std::to_string(step));
    std::set<uint32_t> lossy;
    for (const Loss& loss : profile_.losses) lossy.insert(slice_of(loss.time));
    json["lossySlices"] = lossy;
    for (const ThreadId thread : threads_.values)
      json["threads"].push_back(printable(thread_label(profile_, thread)));
  }

  const Selection& selection_;
  const Profile& profile_;
  std::vector<FunctionId> same_;
  std::vector<absl::InlinedVector<Site, 1>> sites_at_;  // By location.
  Nanoseconds last_time_ = 0;
  Nanoseconds span_ = 0;
  Numbering<FunctionId> functions_;
  Numbering<StringId> files_;
  Numbering<ThreadId> threads_;
  Numbering<std::string> labels_;
  Numbering<std::array<int64_t, 8>> sites_;
  Columns columns_;
  PageProfile page_;
};

}  // namespace

PageProfile encode_for_page(const Selection& selection) { return PageEncoder(selection).run(); }

}  // namespace hotline
