#include "report/own/restack.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "profile/tree_edges.h"
#include "report/own/charged_rows.h"

namespace hotline {
namespace {

class Restacker {
 public:
  Restacker(Profile& profile, const Attribution& attribution, Restacking how)
      : profile_(profile), attribution_(attribution), how_(how), old_(std::exchange(profile.stacks, {})) {}

  StackId stack_of(const Sample& sample) {
    const Attribution::Charge charge = attribution_.of(sample);
    const std::string& activity = attribution_.activities()[charge.activity];
    const StackId root = how_.beneath_activity ? push({}, named(activity)) : StackId::none;
    if (how_.frames != Restacking::Frames::all && charge.line == 0) {
      if (charge.activity == Attribution::kApplication) return push(root, named(std::string(kLibrariesRow)));
      return how_.beneath_activity ? root : push(root, named(activity));
    }
    const StackId stack = copy(root, sample.stack);
    if (how_.frames != Restacking::Frames::only_own || charge.via == FunctionId::none) return stack;
    return push(stack, named(via_name(profile_, charge.via)));
  }

 private:
  StackId push(StackId caller, LocationId location) {
    return location == LocationId::none ? caller : intern_stack({caller, location}, edges_, profile_.stacks);
  }

  LocationId named(std::string name) {
    LocationId& location = named_[name];
    if (location != LocationId::none) return location;
    const FunctionId function = profile_.functions.add({.name = profile_.strings.add(std::move(name))});
    return location = profile_.locations.add({.frames = {{.function = function}}});
  }

  // Without the frames that are to go; none if all are.
  LocationId trimmed(LocationId id) {
    const auto [entry, is_new] = trimmed_.try_emplace(id);
    if (!is_new) return entry->second;
    Location location = profile_[id];
    const auto is_foreign = [&](const Frame& frame) { return !attribution_.own().contains(frame.function); };
    if (how_.frames == Restacking::Frames::only_own) std::erase_if(location.frames, is_foreign);
    while (!location.frames.empty() && is_foreign(location.frames.back())) location.frames.pop_back();
    if (location.frames.empty()) return LocationId::none;
    location.frames.back().inlined = false;
    return entry->second = profile_.locations.add(std::move(location));
  }

  StackId copy(StackId root, StackId stack) {
    std::vector<StackId> path;
    for (; stack != StackId::none && !copies_.contains({root, stack}); stack = old_[stack].caller)
      path.push_back(stack);
    StackId copied = stack == StackId::none ? root : copies_[{root, stack}];
    for (auto each = path.rbegin(); each != path.rend(); ++each) {
      const bool trims = how_.frames == Restacking::Frames::only_own ||
                         (how_.frames == Restacking::Frames::from_own && copied == root);
      const LocationId location = old_[*each].location;
      copies_[{root, *each}] = copied = push(copied, trims ? trimmed(location) : location);
    }
    return copied;
  }

  Profile& profile_;
  const Attribution& attribution_;
  Restacking how_;
  Table<StackId, Stack> old_;
  TreeEdges<StackId> edges_;
  absl::flat_hash_map<std::string, LocationId> named_;
  absl::flat_hash_map<LocationId, LocationId> trimmed_;
  absl::flat_hash_map<std::pair<StackId, StackId>, StackId> copies_;
};

}  // namespace

Profile restack(Profile profile, const Attribution& attribution, Restacking how) {
  Restacker restacker(profile, attribution, how);
  for (Sample& sample : profile.samples) sample.stack = restacker.stack_of(sample);
  for (Measure& measure : profile.measures) {
    for (Sample& sample : measure.samples) sample.stack = restacker.stack_of(sample);
  }
  return profile;
}

}  // namespace hotline
