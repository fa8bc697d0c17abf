#include "view/machine_code.h"

#include <algorithm>

#include "base/text.h"
#include "report/annotate/instructions.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

// People can change only their own code, and a listing is large beside a small page.
constexpr int kOwnAdvantage = 10;

bool has_machine_code(const Profile& profile, const Location& location) {
  return location.address != 0 && profile[profile[location.module].path].starts_with('/');
}

// Own functions by all that they call, and others by the running samples in their own instructions.
std::set<FunctionId> worth_listing(const Profile& profile, const OwnCode& own,
                                   const std::vector<FunctionId>& same) {
  const std::vector<Cost> costs = stack_costs(profile);
  std::vector<Cost> at_location(profile.locations.size());
  for (uint32_t id = 1; id < costs.size(); ++id)
    at_location[index_of(profile[StackId{id}].location)] += costs[id];
  std::map<FunctionId, int64_t> weights;
  for (uint32_t id = 1; id < at_location.size(); ++id) {
    const Location& location = profile[LocationId{id}];
    const Cost& cost = at_location[id];
    if (!cost.any() || !has_machine_code(profile, location)) continue;
    for (const Frame& frame : location.frames) {
      if (own.contains(frame.function)) {
        weights[same[index_of(frame.function)]] += cost.total;
      } else if (&frame == &location.frames.back() && frame.kind == FrameKind::native && cost.waiting == 0) {
        weights[same[index_of(frame.function)]] += cost.self / kOwnAdvantage;
      }
    }
  }
  std::vector<std::pair<FunctionId, int64_t>> ranked(weights.begin(), weights.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  int64_t whole = 0;
  for (const Cost& cost : costs) whole += cost.self;
  std::set<FunctionId> chosen;
  for (const auto& [function, weight] : ranked) {
    if (weight > whole / 100 && chosen.size() < MachineListings::kMostFunctions) chosen.insert(function);
  }
  return chosen;
}

}  // namespace

MachineListings::MachineListings(const Profile& profile, const OwnCode& own)
    : numbers_(profile.locations.size()) {
  const std::vector<FunctionId> same = same_functions(profile);
  const std::set<FunctionId> functions = worth_listing(profile, own, same);
  for (const FunctionId function : functions) {
    LineTree tree = line_tree(profile, function);
    obstacles_.merge(describe_instructions(profile, {}, tree));
    for (const auto& [place, line] : tree.lines)
      add_rows(profile, line, std::get<2>(place), "", listings_[{function, std::get<1>(place)}]);
  }
  std::erase_if(listings_, [](const auto& each) {
    return std::ranges::all_of(each.second, [](const Json& row) { return row[1] == -1; });
  });
  for (uint32_t id = 1; id < numbers_.size(); ++id) {
    const Location& location = profile[LocationId{id}];
    const auto is_listed = [&](const Frame& each) {
      return functions.contains(same[index_of(each.function)]);
    };
    // A caller's address lies inside its call.
    auto after = sampled_.upper_bound({location.module, location.address});
    if (after != sampled_.begin() && (--after)->first.first == location.module &&
        std::ranges::any_of(location.frames, is_listed)) {
      numbers_[id] = after->second;
    }
  }
}

void MachineListings::add_rows(const Profile& profile, const LineTree::Line& line, uint32_t number,
                               const std::string& indent, Json& rows) {
  for (const auto& [position, instruction] : line.instructions) {
    int64_t key = -1;
    if (instruction.cost.any()) key = sampled_.try_emplace(position, sampled_.size() + 1).first->second;
    if (instruction.text.empty()) continue;
    rows.push_back(
        {number, key, printable(fmt::format("{}{:x}: {}", indent, position.second, instruction.text))});
  }
  for (const auto& [place, inner] : line.inlined) {
    const auto& [function, file, inner_number] = place;
    rows.push_back({number, -1,
                    printable(fmt::format("{}↳ {} {}", indent, profile[profile[function].name],
                                          place_label(base_name(profile[file]), inner_number)))});
    add_rows(profile, inner, number, indent + "  ", rows);
  }
}

}  // namespace hotline
