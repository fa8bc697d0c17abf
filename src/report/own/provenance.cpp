#include "report/own/provenance.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace hotline {
namespace {

class RuleMatcher {
 public:
  explicit RuleMatcher(const Profile& profile) : profile_(profile) {
    result_.functions.resize(profile.functions.size());
    result_.packages.emplace_back();
    for (const Location& location : profile.locations) {
      for (const Frame& frame : location.frames) {
        Provenances::Entry& entry = result_.functions[index_of(frame.function)];
        entry.is_named |= frame.kind <= FrameKind::jit;
        if (entry.file == StringId::none) entry.file = frame.file;
      }
    }
  }

  Provenances run() && {
    for (uint32_t id = 1; id < profile_.functions.size(); ++id) classify(FunctionId{id});
    mark_framework_roots();
    mark_programs();
    return std::move(result_);
  }

 private:
  using SourceKey = std::tuple<RuntimeKind, StringId, StringId, StringId>;  // With a file, module and origin.
  // A rule that applies to all the functions of one place, or to those with some names.
  struct Verdict {
    Provenance provenance{};
    const RE2* name = nullptr;
    uint32_t package = 0;
  };

  // Compiled when first needed, so that a profile pays only for its own runtimes, and once for all its
  // measures.
  static const RE2& compiled(std::string_view pattern) {
    static thread_local absl::node_hash_map<const char*, RE2> known;
    return known.try_emplace(pattern.data(), std::string(pattern), RE2::Latin1).first->second;
  }

  bool matches(std::string_view pattern, const std::string& text, std::string& group) {
    if (pattern.empty()) return true;
    const RE2& expression = compiled(pattern);
    return RE2::PartialMatch(text, expression) &&
           (expression.NumberOfCapturingGroups() == 0 || RE2::PartialMatch(text, expression, &group));
  }

  bool is_vm_binary(StringId module) {
    const auto [entry, is_new] = vm_binaries_.try_emplace(module);
    if (is_new) {
      entry->second = std::ranges::any_of(all_rules(), [&](const RuntimeRules& rules) {
        return !rules.vm_binaries.empty() && RE2::PartialMatch(profile_[module], compiled(rules.vm_binaries));
      });
    }
    return entry->second;
  }

  uint32_t package_named(const std::string& name, bool is_maker = false) {
    if (name.empty()) return 0;
    const auto [entry, is_new] = package_ids_.try_emplace(name, result_.packages.size());
    if (is_new) result_.packages.push_back({name, is_maker});
    return entry->second;
  }

  std::vector<Verdict> verdicts_for(const SourceKey& place) {
    const auto& [runtime, file, module, origin] = place;
    if (runtime == RuntimeKind::native && is_vm_binary(module)) return {{Provenance::platform}};
    std::vector<Verdict> verdicts;
    std::string maker;
    const std::string& home = profile_[origin == StringId::none ? module : origin];
    const auto package_of = [&](const std::string& group) {
      if (!maker.empty()) return package_named(maker, true);
      return package_named(group.empty() ? home : group);
    };
    for (const RuntimeRules& rules : all_rules()) {
      if (rules.runtime != runtime) continue;
      matches(rules.maker, profile_[module], maker);
      for (const CodeRule& rule : rules.code) {
        std::string group;
        if (!matches(rule.file, profile_[file], group) || !matches(rule.module, profile_[module], group) ||
            !matches(rule.origin, profile_[origin], group)) {
          continue;
        }
        verdicts.push_back(
            {rule.provenance, rule.name.empty() ? nullptr : &compiled(rule.name), package_of(group)});
        if (rule.name.empty()) return verdicts;
      }
    }
    verdicts.push_back({Provenance::user, nullptr, package_of("")});
    return verdicts;
  }

  void classify(FunctionId id) {
    const Function& function = profile_[id];
    Provenances::Entry& entry = result_.functions[index_of(id)];
    if (function.file != StringId::none) entry.file = function.file;
    if (!entry.is_named && (function.runtime > RuntimeKind::native || function.module == ModuleId::none))
      return;
    // An import does not say what runtime its functions are of.
    const SourceKey place{std::max(function.runtime, RuntimeKind::native), entry.file,
                          profile_[function.module].path, function.origin};
    const auto [known, is_new] = verdicts_.try_emplace(place);
    if (is_new) known->second = verdicts_for(place);
    const std::string& name = profile_[function.name];
    const Verdict& verdict = *std::ranges::find_if(known->second, [&](const Verdict& each) {
      return each.name == nullptr || each.name->Match(name, 0, name.size(), RE2::ANCHOR_START, nullptr, 0);
    });
    entry.provenance = verdict.provenance;
    entry.package = verdict.package;
  }

  void mark_framework_roots() {
    for (const RuntimeRules& rules : all_rules()) {
      if (rules.framework_root.empty()) continue;
      absl::flat_hash_set<std::string> roots;
      for (const auto& [place, verdicts] : verdicts_) {
        std::string root;
        if (std::get<0>(place) == rules.runtime &&
            matches(rules.framework_root, profile_[std::get<1>(place)], root)) {
          roots.insert(root);
        }
      }
      if (roots.empty()) continue;
      for (Provenances::Entry& entry : result_.functions) {
        const std::string folder(folder_of(profile_[entry.file]));
        if (entry.provenance == Provenance::platform || !roots.contains(folder)) continue;
        entry.provenance = Provenance::package;
        entry.package = package_named(folder);
      }
    }
  }

  void mark_programs() {
    absl::flat_hash_set<std::string> names;
    absl::flat_hash_set<std::string> commands;  // The kernel keeps 15 bytes of one.
    for (const Process& process : profile_.processes) {
      names.insert(profile_[process.executable]);
      if (process.executable == StringId::none) commands.insert(profile_[process.name]);
      if (!names.insert(profile_[process.program]).second) continue;
      for (const RuntimeRules& rules : all_rules()) {
        if (std::string maker;
            matches(rules.maker, std::string(base_name(profile_[process.program])), maker)) {
          names.insert(maker);
        }
      }
    }
    for (Provenances::Package& package : result_.packages) {
      package.is_program =
          !package.name.empty() && (names.contains(package.name) ||
                                    commands.contains(std::string(base_name(package.name).substr(0, 15))));
    }
  }

  const Profile& profile_;
  Provenances result_;
  absl::flat_hash_map<StringId, bool> vm_binaries_;
  absl::flat_hash_map<std::string, uint32_t> package_ids_;
  absl::flat_hash_map<SourceKey, std::vector<Verdict>> verdicts_;
};

}  // namespace

Provenances find_provenances(const Profile& profile) { return RuleMatcher(profile).run(); }

}  // namespace hotline
