#include "profile/builder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "profile/tree_edges.h"

namespace hotline {

// Each takes the fields that tell most rows apart.
template <typename H>
H AbslHashValue(H hash, const Module& module) {
  return H::combine(std::move(hash), module.path, module.build_id);
}

template <typename H>
H AbslHashValue(H hash, const Function& function) {
  return H::combine(std::move(hash), function.name, function.file, function.start_line, function.module);
}

template <typename H>
H AbslHashValue(H hash, const Frame& frame) {
  return H::combine(std::move(hash), frame.function, frame.line, frame.column, frame.bytecode_index,
                    frame.kind);
}

template <typename H>
H AbslHashValue(H hash, const Location& location) {
  return H::combine(std::move(hash), location.module, location.address, location.frames);
}

struct ProfileBuilder::Indexes {
  absl::flat_hash_map<std::string, StringId> strings{{"", StringId::none}};
  absl::flat_hash_map<Module, ModuleId> modules{{Module{}, ModuleId::none}};
  absl::flat_hash_map<Function, FunctionId> functions;
  absl::flat_hash_map<Location, LocationId> locations;
  TreeEdges<StackId> stacks;
  absl::flat_hash_set<FunctionId> functions_with_body;
  // Many sites share a function, whose strings then need no lookups.
  absl::flat_hash_map<std::pair<const SiteFunction*, ModuleId>,
                      std::pair<std::weak_ptr<const SiteFunction>, FunctionId>>
      shared_functions;
};

namespace {

template <typename Id, typename Row, typename Key>
Id intern(absl::flat_hash_map<Row, Id>& index, Table<Id, Row>& table, Key&& key) {
  const auto [entry, is_new] = index.try_emplace(std::forward<Key>(key));
  if (is_new) entry->second = table.add(entry->first);
  return entry->second;
}

}  // namespace

ProfileBuilder::ProfileBuilder() : indexes_(std::make_unique<Indexes>()) {}
ProfileBuilder::ProfileBuilder(ProfileBuilder&&) noexcept = default;
ProfileBuilder& ProfileBuilder::operator=(ProfileBuilder&&) noexcept = default;
ProfileBuilder::~ProfileBuilder() = default;

StringId ProfileBuilder::string(std::string_view text) {
  if (text.empty()) return StringId::none;
  return intern(indexes_->strings, profile_.strings, absl::string_view(text.data(), text.size()));
}

ModuleId ProfileBuilder::module(std::string_view path, std::string_view build_id) {
  return intern(indexes_->modules, profile_.modules, Module{string(path), string(build_id)});
}

FunctionId ProfileBuilder::function(const Function& function) {
  return intern(indexes_->functions, profile_.functions, function);
}

FunctionId ProfileBuilder::function(const SiteFunction& site, ModuleId default_module) {
  const FunctionId id =
      function(Function{.name = string(site.name),
                        .file = string(site.file),
                        .start_line = site.start_line,
                        .module = site.module.empty() ? default_module : module(site.module),
                        .runtime = site.runtime,
                        .origin = string(site.origin)});
  if (!site.body.empty() && indexes_->functions_with_body.insert(id).second) {
    Body& body = profile_.bodies.emplace_back(Body{.function = id});
    body.instructions.reserve(site.body.size());
    for (const SiteInstruction& each : site.body) {
      body.instructions.push_back(
          {each.index, each.line, string(each.opcode), string(each.operands), string(each.handler)});
    }
  }
  return id;
}

LocationId ProfileBuilder::location(Location location) {
  return intern(indexes_->locations, profile_.locations, std::move(location));
}

StackId ProfileBuilder::stack(StackId caller, LocationId location, bool vm_frame) {
  return intern_stack({caller, location, vm_frame}, indexes_->stacks, profile_.stacks);
}

void ProfileBuilder::note(std::string text) {
  if (std::find(profile_.notes.begin(), profile_.notes.end(), text) == profile_.notes.end()) {
    profile_.notes.push_back(std::move(text));
  }
}

Location ProfileBuilder::to_location(const SiteFrames& frames, ModuleId module, uint64_t address) {
  constexpr size_t kMostSharedFunctions = 14'000;
  if (indexes_->shared_functions.size() > kMostSharedFunctions) indexes_->shared_functions.clear();
  Location location{.module = module, .address = address};
  location.frames.reserve(frames.size());
  for (const SiteFrame& frame : frames) {
    auto& [known, id] = indexes_->shared_functions[{frame.function.get(), module}];
    if (known.expired()) {
      known = frame.function;
      id = function(*frame.function, module);
    }
    location.frames.push_back({.function = id,
                               .file = frame.file.empty() ? profile_[id].file : string(frame.file),
                               .line = frame.line,
                               .kind = frame.kind,
                               .inlined = frame.inlined,
                               .bytecode_index = frame.bytecode_index,
                               .opcode = string(frame.opcode),
                               .handler = string(frame.handler),
                               .column = frame.column});
  }
  if (module == ModuleId::none) location.module = profile_[location.frames.back().function].module;
  return location;
}

}  // namespace hotline
