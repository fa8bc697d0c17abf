#include "formats/callgrind/write.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace hotline {
namespace {

// A line of a function, which an include can put in another file.
struct Position {
  FunctionId function;
  StringId file;
  uint32_t line;
  auto operator<=>(const Position&) const = default;  // NOLINT(modernize-use-nullptr): misfires.
};

struct LineCosts {
  int64_t self = 0;
  std::map<FunctionId, int64_t> calls;
};

// Readers take a function's inclusive cost to be the sum of the calls to it. So that a sample counts
// once, only the outermost call to a function carries cost, and a recursive one carries none.
class CallCosts {
 public:
  explicit CallCosts(const Profile& profile) : profile_(profile), nodes_(profile.stacks.size()) {
    for (const Sample& sample : profile.samples) {
      if (sample.weight < 0) fail("callgrind files cannot hold negative costs; export to pprof or folded");
      nodes_[index_of(sample.stack)].self += sample.weight;
    }
    for (uint32_t id = nodes_.size() - 1; id > 0; --id) {
      Node& node = nodes_[id];
      Node& caller = nodes_[index_of(profile[StackId{id}].caller)];
      caller.callees += node.total();
      if (node.total() > 0) node.next_sibling = std::exchange(caller.first_callee, StackId{id});
    }
    if (nodes_[0].self > 0) lines_[Position{}].self = nodes_[0].self;
    walk();
  }

  int64_t total() const { return nodes_[0].total(); }
  const std::map<Position, LineCosts>& lines() const { return lines_; }

 private:
  struct Node {
    int64_t self = 0;
    int64_t callees = 0;
    StackId first_callee{};
    StackId next_sibling{};
    int64_t total() const { return self + callees; }
  };

  const std::vector<Frame>& frames(StackId id) const { return profile_[profile_[id].location].frames; }

  LineCosts& costs_at(const Frame& frame) {
    const StringId file = frame.file != StringId::none ? frame.file : profile_[frame.function].file;
    return lines_[{frame.function, file, frame.line}];
  }

  // Readers tell functions apart by name and file alone.
  uint32_t& open_calls(const Frame& frame) {
    return open_calls_[{profile_[frame.function].name, profile_[frame.function].file}];
  }

  void walk() {
    for (StackId id = nodes_[0].first_callee; id != StackId::none;) {
      enter(id);
      StackId next = nodes_[index_of(id)].first_callee;
      for (; next == StackId::none && id != StackId::none; id = profile_[id].caller) {
        for (const Frame& frame : frames(id)) --open_calls(frame);
        next = nodes_[index_of(id)].next_sibling;
      }
      id = next;
    }
  }

  void enter(StackId id) {
    const Node& node = nodes_[index_of(id)];
    const StackId above = profile_[id].caller;
    const Frame* caller = above == StackId::none ? nullptr : &frames(above).front();
    for (auto frame = frames(id).rbegin(); frame != frames(id).rend(); caller = &*frame++) {
      const bool is_outermost = open_calls(*frame)++ == 0;
      if (caller != nullptr) costs_at(*caller).calls[frame->function] += is_outermost ? node.total() : 0;
    }
    costs_at(frames(id).front()).self += node.self;
  }

  const Profile& profile_;
  std::vector<Node> nodes_;
  std::map<Position, LineCosts> lines_;
  absl::flat_hash_map<std::pair<StringId, StringId>, uint32_t> open_calls_;
};

// The format's compression: "(3) name" the first time, then "(3)".
class NameTable {
 public:
  NameTable(const Profile& profile, std::string_view no_name) : profile_(profile), no_name_(no_name) {}

  std::string operator()(StringId id) {
    const auto [entry, is_new] = numbers_.try_emplace(id, numbers_.size() + 1);
    if (!is_new) return fmt::format("({})", entry->second);
    const std::string name = printable(profile_[id]);
    return fmt::format("({}) {}", entry->second,
                       name.find_first_not_of(' ') == std::string::npos ? no_name_ : name);
  }

 private:
  const Profile& profile_;
  std::string_view no_name_;
  absl::flat_hash_map<StringId, size_t> numbers_;
};

std::string event_word(std::string unit) {
  std::ranges::replace_if(unit, std::not_fn(absl::ascii_isalnum), '_');
  return unit.empty() ? "count" : unit;
}

}  // namespace

std::string write_callgrind(const Profile& profile) {
  const CallCosts costs(profile);
  std::string text = "# callgrind format\nversion: 1\ncreator: hotline\n";
  for (const std::string& note : profile.notes) text += fmt::format("desc: Note: {}\n", printable(note));
  text += fmt::format("positions: line\nevents: {}\nsummary: {}\n", event_word(profile.header.unit),
                      costs.total());

  NameTable modules(profile, "???");
  NameTable files(profile, "???");
  NameTable functions(profile, "[no stack]");
  std::optional<FunctionId> current_function;
  StringId current_file{};
  for (const auto& [at, line] : costs.lines()) {
    if (std::exchange(current_function, at.function) != at.function) {
      const Function& function = profile[at.function];
      current_file = function.file;
      text += fmt::format("\nob={}\nfl={}\nfn={}\n", modules(profile[function.module].path),
                          files(function.file), functions(function.name));
    }
    if (std::exchange(current_file, at.file) != at.file) text += fmt::format("fi={}\n", files(at.file));
    if (line.self > 0) text += fmt::format("{} {}\n", at.line, line.self);
    for (const auto& [id, cost] : line.calls) {
      // Sampling does not count calls, and readers misread a count of 0.
      const Function& callee = profile[id];
      text += fmt::format("cob={}\ncfi={}\ncfn={}\ncalls=1 {}\n{} {}\n", modules(profile[callee.module].path),
                          files(callee.file), functions(callee.name), callee.start_line, at.line, cost);
    }
  }
  return text;
}

}  // namespace hotline
