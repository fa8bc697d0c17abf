#include "report/memory/class_frames.h"

#include <absl/container/flat_hash_map.h>

#include "profile/memory.h"

namespace hotline {

void add_class_frames(Profile& profile) {
  absl::flat_hash_map<StringId, LocationId> locations;
  absl::flat_hash_map<std::pair<StackId, StringId>, StackId> stacks;
  for (Sample& sample : profile.samples) {
    if (class_of(sample) == StringId::none) continue;
    LocationId& location = locations[sample.label];
    if (location == LocationId::none)
      location = profile.locations.add({.frames = {{.function = profile.functions.add({sample.label})}}});
    StackId& stack = stacks[{sample.stack, sample.label}];
    if (stack == StackId::none) stack = profile.stacks.add({sample.stack, location});
    sample.stack = stack;
  }
}

}  // namespace hotline
