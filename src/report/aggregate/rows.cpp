#include "report/aggregate/rows.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "profile/call_costs.h"
#include "profile/labels.h"
#include "profile/locks.h"
#include "profile/memory.h"
#include "report/known_names.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

constexpr std::array kKeyNames{"function", "line",    "opcode", "handler", "module", "own", "activity",
                               "wait",     "process", "thread", "task",    "class",  "lock"};

class Grouper {
 public:
  Grouper(const Profile& profile, Key key) : profile_(profile), key_(key), same_(same_functions(profile)) {
    const bool by_instruction = key == Key::opcode || key == Key::handler;
    if (key <= Key::line) {
      const size_t likely = key == Key::line ? profile.locations.size() : profile.functions.size();
      grouping_.rows.reserve(likely + profile.functions.size());
      by_place_.reserve(likely / 2);
    }
    grouping_.rows.push_back({.name = by_instruction ? "[native code]" : "[no stack]"});
  }

  Grouping run() && {
    for (const Location& location : profile_.locations) {
      for (const Frame& frame : location.frames) {
        if (const RowId row = row_of(location, frame)) grouping_.locations.add(row);
      }
      grouping_.locations.end_location();
    }
    return std::move(grouping_);
  }

 private:
  RowId row_of(const Location& location, const Frame& frame) {
    const FunctionId id = same_[index_of(frame.function)];
    const Function& function = profile_[id];
    switch (key_) {
      case Key::function:
        return placed(id, function.file, function.start_line);
      case Key::line:
        return placed(id, file_of(profile_, frame), frame.line);
      case Key::module:
        return module_row(location, profile_[frame.function]);
      default:
        return instruction_row(frame);
    }
  }

  RowId placed(FunctionId function, StringId file, uint32_t line) {
    RowId& row = by_place_[{function, file, line}];
    if (row == 0) row = add({profile_[profile_[function].name], file, line, function});
    return row;
  }

  RowId named(const std::string& name, StringId file = {}) {
    RowId& row = by_name_[{name, file}];
    if (row == 0) row = add({name, file});
    return row;
  }

  RowId add(Row row) {
    grouping_.rows.push_back(std::move(row));
    return grouping_.rows.size() - 1;
  }

  RowId module_row(const Location& location, const Function& function) {
    const StringId path =
        profile_[function.module == ModuleId::none ? location.module : function.module].path;
    if (path != StringId::none) {
      const std::string name(base_name(profile_[path]));
      if (name.empty() || name == profile_[path]) return named(profile_[path]);
      return named(name, path);
    }
    if (function.runtime <= RuntimeKind::native) return named("[no module]");
    return named(fmt::format("[{}]", traits_of(function.runtime).label));
  }

  RowId instruction_row(const Frame& frame) {
    const std::string label = instruction_label(profile_, frame, key_);
    return label.empty() ? 0 : named(label);
  }

  const Profile& profile_;
  Key key_;
  std::vector<FunctionId> same_;
  Grouping grouping_;
  absl::flat_hash_map<std::tuple<FunctionId, StringId, uint32_t>, RowId> by_place_;
  absl::flat_hash_map<std::pair<std::string, StringId>, RowId> by_name_;
};

std::vector<Row> frame_rows(const Profile& profile, Key key) {
  Grouping grouping = group_frames(profile, key);
  std::vector<Cost> costs = tally(profile, grouping.locations, grouping.rows.size());
  if (key == Key::function || key == Key::line) add_call_costs(profile, grouping.locations, costs);
  for (RowId row = 0; row < costs.size(); ++row) grouping.rows[row].cost = costs[row];
  if (key == Key::function && !profile.call_counts.empty()) {
    const std::vector<uint64_t> calls = calls_of_functions(profile);
    for (Row& row : grouping.rows) row.calls = calls[index_of(row.function)];
  }
  return std::move(grouping.rows);
}

std::vector<Row> sample_rows(const Profile& profile, Key key) {
  const auto owner_of = [&](const Sample& sample) {
    if (key == Key::klass) return index_of(class_of(sample));
    if (key == Key::task) return index_of(sample.task);
    return key == Key::thread ? index_of(sample.thread) : index_of(profile[sample.thread].process);
  };
  const auto label_of = [&](uint32_t owner) -> std::string {
    if (key == Key::klass) return owner == 0 ? "[no class]" : profile[StringId{owner}];
    if (key == Key::task) return task_label(profile, StringId{owner});
    return key == Key::thread ? thread_label(profile, ThreadId{owner})
                              : process_label(profile, ProcessId{owner});
  };
  std::vector<Row> rows;
  absl::flat_hash_map<uint32_t, size_t> by_owner;
  absl::flat_hash_map<std::string, size_t> by_label;  // Merged files repeat their threads.
  absl::flat_hash_set<std::tuple<ProcessId, StringId, StringId>> requests;
  for (const Sample& sample : profile.samples) {
    const auto [entry, is_new] = by_owner.try_emplace(owner_of(sample));
    if (is_new) {
      std::string label = label_of(entry->first);
      entry->second = by_label.try_emplace(label, rows.size()).first->second;
      if (entry->second == rows.size()) rows.push_back({.name = std::move(label)});
    }
    rows[entry->second].cost += cost_of(sample);
    if (key == Key::task && sample.task != StringId::none && tells_tasks_apart(profile, sample.label)) {
      rows[entry->second].requests +=
          requests.insert({profile[sample.thread].process, sample.task, sample.label}).second;
    }
  }
  return rows;
}

// Whether `part` is `name` without some of its scopes, or without its parameters or arity.
// V8 puts a mark of the tier before a name, and the script after it: "JS:*parse /app.js:3:1".
bool is_short_for(std::string_view name, std::string_view part) {
  for (size_t at = name.find(part); at < name.size(); at = name.find(part, at + 1)) {
    const std::string_view rest = name.substr(at + part.size());
    if ((at == 0 || std::string_view(".:\\ *~^+").find(name[at - 1]) != std::string_view::npos) &&
        (rest.empty() || rest[0] == '(' || rest[0] == '/' || rest[0] == ' ')) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string> key_names(Key last) {
  return {kKeyNames.begin(), kKeyNames.begin() + static_cast<int>(last) + 1};
}

Key key_named(std::string_view name) {
  return static_cast<Key>(std::find(kKeyNames.begin(), kKeyNames.end(), name) - kKeyNames.begin());
}

std::string name_of(Key key) { return kKeyNames.at(static_cast<size_t>(key)); }

std::vector<uint64_t> calls_of_functions(const Profile& profile) {
  const std::vector<FunctionId> same = same_functions(profile);
  std::vector<uint64_t> calls(same.size());
  for (const CallCount& count : profile.call_counts)
    calls[index_of(same[index_of(count.function)])] += count.calls;
  return calls;
}

std::string instruction_label(const Profile& profile, const Frame& frame, Key key) {
  const StringId instruction = key == Key::opcode ? frame.opcode : frame.handler;
  if (instruction != StringId::none) return profile[instruction];
  const Function& function = profile[frame.function];
  const bool is_vm_code = function.runtime > RuntimeKind::kernel;
  if (frame.kind == FrameKind::builtin) return "[built-in functions]";
  if (frame.kind == FrameKind::activity || frame.kind == FrameKind::truncated ||
      (frame.kind == FrameKind::unknown && is_vm_code)) {
    return profile[function.name];
  }
  if (frame.kind == FrameKind::stub || !is_vm_code) return {};
  return fmt::format("[no {}: {} code]", name_of(key), traits_of(function.runtime).label);
}

Grouping group_frames(const Profile& profile, Key key) { return Grouper(profile, key).run(); }

void sort_rows(const Profile& profile, std::vector<Row>& rows) {
  std::erase_if(rows, [](const Row& row) { return !row.cost.any(); });
  std::ranges::sort(rows, [&](const Row& a, const Row& b) {
    return std::tie(b.cost.self, b.cost.total, a.name, profile[a.file], a.line, a.function) <
           std::tie(a.cost.self, a.cost.total, b.name, profile[b.file], b.line, b.function);
  });
}

std::vector<Row> aggregate(const Profile& profile, Key key) {
  std::vector<Row> rows = key <= Key::module ? frame_rows(profile, key) : sample_rows(profile, key);
  sort_rows(profile, rows);
  return rows;
}

std::vector<Row> functions_called(const Profile& profile, const std::string& name) {
  std::vector<Row> rows = aggregate(profile, Key::function);
  const auto narrow = [&](auto matches) {
    if (std::ranges::any_of(rows, matches)) std::erase_if(rows, std::not_fn(matches));
  };
  std::erase_if(rows, [&](const Row& row) { return row.name.find(name) == std::string::npos; });
  if (rows.empty()) {
    fail("no sampled function has '{}' in its name; some names that exist: {}", name,
         some_function_names(profile, name));
  }
  narrow([&](const Row& row) { return row.name == name; });
  narrow([&](const Row& row) { return is_short_for(row.name, name); });
  return rows;
}

}  // namespace hotline
