#include "report/memory/line_classes.h"

#include <set>

#include "profile/labels.h"
#include "profile/memory.h"
#include "profile/same_functions.h"

namespace hotline {

LineClasses main_classes_of_lines(const Profile& profile, FunctionId function) {
  using Place = LineClasses::key_type;
  if (!is_in_bytes(profile)) return {};
  std::map<std::pair<StackId, StringId>, int64_t> of_stack;
  for (const Sample& sample : profile.samples) {
    if (class_of(sample) != StringId::none) of_stack[{sample.stack, sample.label}] += sample.weight;
  }
  const std::vector<FunctionId> same = same_functions(profile);
  std::map<std::pair<Place, StringId>, int64_t> of_line;
  for (const auto& [key, weight] : of_stack) {
    std::set<Place> places;  // A line that recurs counts once.
    for (StackId stack = key.first; stack != StackId::none; stack = profile[stack].caller) {
      for (const Frame& frame : profile[profile[stack].location].frames) {
        if (same[index_of(frame.function)] == function) places.emplace(file_of(profile, frame), frame.line);
      }
    }
    for (const Place& place : places) of_line[{place, key.second}] += weight;
  }
  LineClasses classes;
  for (const auto& [key, weight] : of_line)
    classes[key.first] = std::max(classes[key.first], std::pair(weight, key.second));
  return classes;
}

}  // namespace hotline
