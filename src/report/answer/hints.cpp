#include "report/answer/hints.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "profile/memory.h"
#include "report/text/text_table.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

constexpr size_t kMostHints = 2;
constexpr int64_t kFewestSamples = 10;

// The rules of the language that a function is in. Go and Rust are native code with a telling file or name.
const RuntimeRules& language_of(const Profile& profile, const Function& function) {
  const auto is_its = [&](const RuntimeRules& rules) {
    if (rules.runtime != std::max(function.runtime, RuntimeKind::native)) return false;
    return rules.telltale.empty() || std::ranges::any_of(profile.functions, [&](const Function& other) {
             return other.module == function.module && profile[other.name].starts_with(rules.telltale);
           });
  };
  const auto found = std::ranges::find_if(all_rules(), is_its);
  return found == all_rules().end() ? all_rules().back() : *found;
}

std::string slowing_extension(const Profile& profile) {
  const auto is_xdebug = [&](const Module& module) { return base_name(profile[module.path]) == "xdebug.so"; };
  const auto tells_of_it = [](const std::string& note) { return note.find("Xdebug") != std::string::npos; };
  if (is_in_bytes(profile) || std::ranges::none_of(profile.modules, is_xdebug) ||
      std::ranges::any_of(profile.notes, tells_of_it))
    return {};
  return "Xdebug is loaded, and makes calls look dear; record again with XDEBUG_MODE=off";
}

std::string mostly_waiting(const Analysis& analysis) {
  constexpr Nanoseconds kShortestRun = 200 * kMillisecond;
  const Profile& profile = analysis.profile;
  if (profile.header.wall || profile.cpu_time == 0 || profile.duration < kShortestRun ||
      profile.cpu_time > profile.duration / 2) {
    return {};
  }
  return fmt::format("it was on a CPU for only {} of the time; 'hotline record --wall' shows where it waits",
                     percent(profile.cpu_time, profile.duration));
}

std::string lines_missing_from(const Profile& profile, const Function& function) {
  const std::string& module = profile[profile[function.module].path];
  if (function.runtime <= RuntimeKind::native && RE2::PartialMatch(module, RE2(std::string(kSystemPath)))) {
    return fmt::format("{} has no lines; install its -dbgsym or debuginfo package, and record again",
                       base_name(module));
  }
  const std::string_view remedy = language_of(profile, function).for_lines;
  if (remedy.empty()) return {};
  return fmt::format(
      "{} has no lines; {}",
      module.empty() || function.runtime > RuntimeKind::native ? profile[function.name] : base_name(module),
      remedy);
}

std::string missing_lines(const Analysis& analysis, const std::vector<Row>& own) {
  const Profile& profile = analysis.profile;
  if (!own.empty() && own[0].function != FunctionId::none) {
    const Function& function = profile[own[0].function];
    return own[0].line == 0 && function.start_line == 0 ? lines_missing_from(profile, function) : "";
  }
  const Provenances& provenances = analysis.attribution().own().provenances();
  const auto is_stripped_program = [&](const Provenances::Entry& entry) {
    return !entry.is_named && entry.provenance != Provenance::platform &&
           provenances.packages[entry.package].is_program;
  };
  if (std::ranges::none_of(provenances.functions, is_stripped_program)) return {};
  for (const Row& row : analysis.rows(Key::function)) {
    if (is_stripped_program(provenances[row.function]))
      return lines_missing_from(profile, profile[row.function]);
  }
  return {};
}

std::string busy_collector(const Analysis& analysis) {
  const Profile& profile = analysis.profile;
  const auto is_followed = [](const Function& function) {
    return traits_of(function.runtime).heap.explains_collector;
  };
  if (profile.header.period == 0 || find_measure(profile, kAllocMeasure) != nullptr ||
      std::ranges::none_of(profile.functions, is_followed)) {
    return {};
  }
  const std::vector<Row> activities = analysis.rows(Key::activity);
  const auto collector = std::ranges::find(activities, "[garbage collection]", &Row::name);
  if (collector == activities.end() || collector->cost.self < std::max(analysis.busy() / 5, kFewestSamples))
    return {};
  return fmt::format("the collector took {}; 'hotline record --alloc' shows what allocates",
                     percent(collector->cost.self, analysis.busy()));
}

std::string few_allocations(const Analysis& analysis) {
  constexpr size_t kEnough = 50;
  const Profile& profile = analysis.profile;
  // Those of several files, or without times, may be sums of samples.
  const bool are_single =
      analysis.selection.files.size() == 1 && std::ranges::all_of(profile.samples, &Sample::time);
  if (profile.header.event != kAllocMeasure || profile.samples.size() >= kEnough || !are_single ||
      analysis.selection.filtered) {
    return {};
  }
  return fmt::format("allocations have only {} sample{}, so small ones are rough; a longer run gives more",
                     profile.samples.size(), profile.samples.size() == 1 ? "" : "s");
}

std::string warming_up(const Analysis& analysis, const std::vector<Row>& own) {
  const auto compiler = std::ranges::find(own, "[JIT compiler]", &Row::name);
  if (is_in_bytes(analysis.profile) || compiler == own.end() || compiler->cost.self < analysis.busy() / 5)
    return {};
  return "the JIT is still warming up; to see steady work, run for longer, or skip the start with --from";
}

std::string parked_work(const Analysis& analysis, const std::vector<Row>& own) {
  const Profile& profile = analysis.profile;
  if (!profile.header.wall || own.empty() || own[0].function == FunctionId::none) return {};
  return std::string(language_of(profile, profile[own[0].function]).unseen_waits);
}

std::string shell_word(const std::string& word) {
  const bool is_plain = !word.empty() && RE2::FullMatch(word, R"([\w./:@+,][\w./:@+,-]*)");
  return is_plain ? word : "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

std::string next_command(const Analysis& analysis, const std::vector<Row>& own) {
  constexpr size_t kLongestName = 60;
  std::string files = file_arguments(analysis.selection);
  if (is_in_bytes(analysis.profile) && !analysis.profile.header.event.empty())
    files += " --event " + shell_word(analysis.profile.header.event);
  if (analysis.selection.is_by_holders) {
    files += " --holders";
  } else if (!own.empty() && own[0].wait == WaitKind::lock && !analysis.selection.sightings.empty()) {
    return fmt::format("next, try: hotline report --holders{}", files);
  }
  if (own.empty() || own[0].function == FunctionId::none || own[0].line == 0) {
    return fmt::format("next, try: hotline report --tree{}", files);
  }
  std::string name = own[0].name;
  if (name.size() > kLongestName / 2) RE2::Replace(&name, R"(([\w>])\(.*\)(?: const)?$)", R"(\1)");
  if (name.size() > kLongestName || name.starts_with('-') || name != printable(name)) {
    return fmt::format("next, try: hotline view{}", files);
  }
  return fmt::format("next, try: hotline annotate {}{}", shell_word(name), files);
}

}  // namespace

std::string file_arguments(const Selection& selection) {
  constexpr size_t kMostNamed = 3;
  if (selection.files.size() > kMostNamed) return " FILE...";
  std::string files;
  for (const std::string& file : selection.files) files += " " + shell_word(file);
  return files == " profile.hotline" ? "" : files;
}

std::vector<std::string> hints_for(const Analysis& analysis, const std::vector<Row>& own) {
  std::vector<std::string> hints{
      slowing_extension(analysis.profile), mostly_waiting(analysis),   missing_lines(analysis, own),
      few_allocations(analysis),           busy_collector(analysis),   warming_up(analysis, own),
      parked_work(analysis, own),          next_command(analysis, own)};
  std::erase(hints, "");
  hints.resize(std::min(hints.size(), kMostHints));
  return hints;
}

}  // namespace hotline
