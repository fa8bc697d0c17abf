#include "report/own/own_code.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

// With less of the user's code than this part of the program's time, the program itself is taken as own.
constexpr int64_t kLeastUserPart = 100;
constexpr size_t kMostPlacesNamed = 3;

// The weight of the stacks in which each function is the innermost, or the outermost, of those `wanted`.
// Function 0 has that of the stacks with none.
template <typename Wanted>
std::vector<int64_t> weigh_functions(const Profile& profile, const std::vector<int64_t>& weights,
                                     bool innermost, Wanted wanted) {
  const auto choose = [&](FunctionId outer, FunctionId inner) {
    return outer == FunctionId::none || (innermost && inner != FunctionId::none) ? inner : outer;
  };
  std::vector<FunctionId> of_location(profile.locations.size());
  for (uint32_t id = 1; id < of_location.size(); ++id) {
    for (const Frame& frame : profile[LocationId{id}].frames) {
      if (wanted(frame.function)) of_location[id] = choose(frame.function, of_location[id]);
    }
  }
  std::vector<FunctionId> of_stack(weights.size());
  std::vector<int64_t> sums(profile.functions.size());
  for (uint32_t id = 1; id < weights.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    of_stack[id] = choose(of_stack[index_of(stack.caller)], of_location[index_of(stack.location)]);
    sums[index_of(of_stack[id])] += weights[id];
  }
  return sums;
}

bool is_main(std::string_view name) {
  name = name.substr(0, name.find_first_of("(/"));
  return name == "main" || name.ends_with(".main") || name.ends_with(":main");
}

class Guess {
 public:
  Guess(const Profile& profile, const Provenances& provenances, const std::vector<Cost>& costs,
        const std::vector<int64_t>& weights)
      : profile_(profile),
        provenances_(provenances),
        costs_(costs),
        weights_(weights),
        own_(profile.functions.size()) {}

  // Gives the weight of each own function's lines.
  std::vector<int64_t> run() {
    take_users_code();
    std::vector<int64_t> lines = weigh_own();
    int64_t all = 0;
    for (const int64_t weight : lines) all += weight;
    if (all - lines[0] > all / kLeastUserPart) return lines;
    return take_program(all - lines[0]) ? weigh_own() : lines;
  }

  const std::vector<char>& own() const { return own_; }
  bool took_program() const { return took_program_; }

 private:
  bool is_candidate(FunctionId id) const {
    return provenances_[id].is_named && provenances_[id].provenance != Provenance::platform;
  }

  std::vector<int64_t> weigh_own() const {
    return weigh_functions(profile_, weights_, true, [&](FunctionId id) { return own_[index_of(id)] != 0; });
  }

  // One maker's code is own wherever it lies, and other makers' is not, though bundled with the main class.
  void take_users_code() {
    const std::vector<Provenances::Package>& packages = provenances_.packages;
    absl::flat_hash_set<StringId> bundles;
    std::vector<char> is_users(packages.size());
    for (uint32_t id = 1; id < own_.size(); ++id) {
      const Function& function = profile_[FunctionId{id}];
      const Provenances::Entry& entry = provenances_.functions[id];
      if (entry.provenance != Provenance::user || !is_main(profile_[function.name])) continue;
      is_users[entry.package] = true;
      if (profile_[function.origin].ends_with(".jar")) bundles.insert(function.origin);
    }
    for (uint32_t id = 1; id < own_.size(); ++id) {
      const Provenances::Entry& entry = provenances_.functions[id];
      const bool is_bundled =
          packages[entry.package].is_maker && bundles.contains(profile_[FunctionId{id}].origin);
      own_[id] = entry.is_named && entry.provenance == Provenance::user && !is_bundled;
      is_users[entry.package] |= own_[id];
    }
    for (uint32_t id = 1; id < own_.size(); ++id) {
      const uint32_t package = provenances_.functions[id].package;
      own_[id] |= is_users[package] && packages[package].is_maker && is_candidate(FunctionId{id});
    }
  }

  // The packages that processes were started from, or else the one in which most stacks start.
  bool take_program(int64_t users_weight) {
    // The user's waits count, but the program's hardly do: a server's idle threads would outweigh anything.
    std::vector<int64_t> running(costs_.size());
    std::ranges::transform(costs_, running.begin(),
                           [](const Cost& cost) { return cost.total - cost.waiting + (cost.waiting != 0); });
    const std::vector<int64_t> starts =
        weigh_functions(profile_, running, false, [&](FunctionId id) { return is_candidate(id); });
    std::vector<int64_t> of_package(provenances_.packages.size());
    std::vector<char> is_program(of_package.size());
    int64_t all = 0;
    for (uint32_t id = 1; id < starts.size(); ++id) {
      const Provenances::Entry& entry = provenances_.functions[id];
      all += starts[id];
      if (entry.provenance != Provenance::package || !entry.is_named || entry.package == 0) continue;
      of_package[entry.package] += starts[id];
      is_program[entry.package] |= provenances_.packages[entry.package].is_program ||
                                   (starts[id] != 0 && is_main(profile_[profile_[FunctionId{id}].name]));
    }
    // The rest of the time was the VM's own, or was spent waiting.
    if (users_weight > all / kLeastUserPart) return false;
    if (std::ranges::none_of(is_program, std::identity())) {
      const auto heaviest = std::ranges::max_element(of_package);
      // A library that a stripped program calls is no program.
      const bool is_library =
          base_name(provenances_.packages[heaviest - of_package.begin()].name).find(".so") !=
          std::string::npos;
      if (*heaviest == 0 || is_library) return false;
      is_program[heaviest - of_package.begin()] = true;
    }
    for (uint32_t id = 1; id < own_.size(); ++id) {
      own_[id] |= is_program[provenances_.functions[id].package] && is_candidate(FunctionId{id});
    }
    return took_program_ = true;
  }

  const Profile& profile_;
  const Provenances& provenances_;
  const std::vector<Cost>& costs_;  // Of each stack, like the weights.
  const std::vector<int64_t>& weights_;
  std::vector<char> own_;
  bool took_program_ = false;
};

// Where a reader would say that a function is.
std::string home_of(const Profile& profile, const Provenances& provenances, FunctionId id) {
  const Function& function = profile[id];
  const Provenances::Entry& entry = provenances[id];
  const Provenances::Package& package = provenances.packages[entry.package];
  if (entry.provenance == Provenance::package || package.is_maker) return package.name;
  const std::string_view folder = folder_of(profile[entry.file]);
  if (!folder.empty()) return std::string(folder) + "/";
  if (function.runtime == RuntimeKind::java && !package.name.starts_with('(')) return package.name;
  return entry.file == StringId::none ? profile[profile[function.module].path] : profile[entry.file];
}

std::string home_label(const std::string& home) {
  if (!home.ends_with('/')) return home.empty() ? "the program" : place_label(home, 0);
  const std::string beneath_here = place_label(home, 0);
  return beneath_here.empty() ? "./" : place_label(home.substr(0, home.size() - 1), 0) + "/";
}

// The heaviest first. A folder stands for those beneath it.
std::string list_homes(const Profile& profile, const Provenances& provenances,
                       const std::vector<int64_t>& lines) {
  std::map<std::string, int64_t> weights;
  for (uint32_t id = 1; id < lines.size(); ++id) {
    if (lines[id] != 0) weights[home_of(profile, provenances, FunctionId{id})] += lines[id];
  }
  std::vector<std::pair<std::string, int64_t>> homes;
  for (const auto& [home, weight] : weights) {
    if (homes.empty() || !homes.back().first.ends_with('/') || !home.starts_with(homes.back().first)) {
      homes.emplace_back(home, 0);
    }
    homes.back().second += weight;
  }
  std::ranges::stable_sort(homes, std::greater(), [](const auto& home) { return home.second; });
  std::vector<std::string> names;
  for (const auto& [home, weight] : homes) {
    if (names.size() == kMostPlacesNamed || weight < homes[0].second / kLeastUserPart) break;
    names.push_back(home_label(home));
  }
  const std::string text = fmt::to_string(fmt::join(names, ", "));
  return homes.size() > names.size() ? fmt::format("{} and {} more", text, homes.size() - names.size())
                                     : text;
}

std::string_view why_none(const Profile& profile, const Provenances& provenances) {
  const auto is_placed = [](const Function& function) {
    return function.file != StringId::none || function.module != ModuleId::none;
  };
  const auto is_unnamed_program = [&](const Provenances::Entry& entry) {
    return !entry.is_named && provenances.packages[entry.package].is_program;
  };
  if (std::ranges::any_of(provenances.functions, is_unnamed_program)) return "the program has no symbols";
  if (std::ranges::none_of(profile.functions, is_placed)) return "the profile names no files or binaries";
  return "all that was sampled is libraries, the VM or the kernel";
}

}  // namespace

OwnCode::OwnCode(const Selection& selection) : provenances_(find_provenances(selection.profile)) {
  const Profile& profile = selection.profile;
  std::vector<Cost> costs = selection.dropped;
  costs.resize(profile.stacks.size());
  for (Sample sample : profile.samples) {
    sample.weight = std::abs(sample.weight);
    costs[index_of(sample.stack)] += cost_of(sample);
  }
  std::vector<int64_t> weights(costs.size());
  std::ranges::transform(costs, weights.begin(), &Cost::total);
  const auto has_own = [](const std::vector<int64_t>& lines) {
    return std::any_of(lines.begin() + 1, lines.end(), std::identity());
  };

  if (!selection.own_patterns.empty()) {
    own_ = selection.own_functions;
    any_ = has_own(weigh_functions(profile, weights, true, [&](FunctionId id) { return contains(id); }));
    sentence_ =
        fmt::format("{} --own '{}'", any_ ? "own code:" : "no own code: nothing that was sampled matches",
                    fmt::join(selection.own_patterns, "' --own '"));
    return;
  }
  Guess guess(profile, provenances_, costs, weights);
  const std::vector<int64_t> lines = guess.run();
  own_ = guess.own();
  any_ = has_own(lines);
  sentence_ = any_ ? fmt::format("taken as own code: {}{}; --own changes that",
                                 guess.took_program() ? "the program, " : "",
                                 list_homes(profile, provenances_, lines))
                   : fmt::format("no own code: {}; --own names some", why_none(profile, provenances_));
}

}  // namespace hotline
