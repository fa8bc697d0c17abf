#include "profile/merge/part.h"

#include "profile/recording/layout.h"

namespace hotline {
namespace {

template <typename Value>
constexpr bool kIsId =
    std::is_same_v<Value, StringId> || std::is_same_v<Value, ModuleId> || std::is_same_v<Value, FunctionId>;

}  // namespace

Part::Part(Profile whole_profile) : profile(std::move(whole_profile)) {
  for (uint32_t id = 1; id < profile.strings.size(); ++id) packed.texts.add(profile[StringId{id}]);
  for (uint32_t id = 1; id < profile.locations.size(); ++id)
    packed.frames.add(profile[LocationId{id}].frames);
  take_fingerprints();
}

Part::Part(Profile packed_profile, PackedRows rows)
    : profile(std::move(packed_profile)), packed(std::move(rows)) {
  take_fingerprints();
}

// A recording's columns are all of a row's fields, so none can be forgotten here.
template <typename Row>
Fingerprint Part::with_columns(Fingerprint print, const Row& row) const {
  recording::for_each_column<Row>([&]<typename Value>(uint32_t, Value Row::*member, recording::Coding) {
    if constexpr (kIsId<Value>) {
      print = print.with(fingerprints<Value>()[index_of(row.*member)]);
    } else {
      static_assert(!std::is_enum_v<Value> || sizeof(Value) == 1, "an id means nothing in another part");
      print = print.with(static_cast<uint64_t>(row.*member));
    }
  });
  return print;
}

template <typename Id, typename Take>
[[gnu::flatten]] void Part::take_each(uint32_t count, Take take) {
  std::vector<Fingerprint>& prints = std::get<Fingerprints<Id>>(fingerprints_).by_id;
  prints.resize(count);
  for (uint32_t id = 1; id < count; ++id) prints[id] = take(Id{id});
}

void Part::take_fingerprints() {
  const Fingerprint seed = Fingerprint::seed();
  take_each<StringId>(packed.texts.size(), [&](StringId id) {
    return packed.texts[id].empty() ? Fingerprint{} : seed.with(packed.texts[id]);
  });
  const Fingerprint no_module = with_columns(seed, Module{});
  take_each<ModuleId>(profile.modules.size(), [&](ModuleId id) {
    const Fingerprint print = with_columns(seed, profile[id]);
    return print == no_module ? Fingerprint{} : print;
  });
  take_each<FunctionId>(profile.functions.size(),
                        [&](FunctionId id) { return with_columns(seed, profile[id]); });
  take_each<LocationId>(profile.locations.size(), [&](LocationId id) {
    Fingerprint print = with_columns(seed, profile[id]);
    for (const Frame& frame : packed.frames[id]) print = with_columns(print, frame);
    return print;
  });
  // The caller comes last, since that is mostly the one just taken.
  take_each<StackId>(profile.stacks.size(), [&](StackId id) {
    const Stack& stack = profile[id];
    return seed.with(fingerprints<LocationId>()[index_of(stack.location)])
        .with(uint64_t{stack.vm_frame})
        .with(fingerprints<StackId>()[index_of(stack.caller)]);
  });
}

}  // namespace hotline
