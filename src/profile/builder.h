#pragma once

#include <memory>
#include <string_view>

#include "profile/profile.h"
#include "profile/site.h"

namespace hotline {

// Fills a profile's tables so that equal rows are stored once.
class ProfileBuilder {
 public:
  ProfileBuilder();
  ProfileBuilder(ProfileBuilder&&) noexcept;
  ProfileBuilder& operator=(ProfileBuilder&&) noexcept;
  ~ProfileBuilder();

  // For the header, samples and other lists, which need no index.
  Profile& profile() { return profile_; }

  StringId string(std::string_view text);
  ModuleId module(std::string_view path, std::string_view build_id = {});
  FunctionId function(const Function& function);
  // Keeps the body that the function has when it is first seen.
  FunctionId function(const SiteFunction& function, ModuleId default_module = {});
  LocationId location(Location location);
  LocationId location(const SiteFrames& frames) { return location(to_location(frames)); }
  StackId stack(StackId caller, LocationId location, bool vm_frame = false);
  // Does nothing if the profile has that note.
  void note(std::string text);

  // The row for `frames`, not yet in the table. Without `module` it takes the outermost function's.
  Location to_location(const SiteFrames& frames, ModuleId module = {}, uint64_t address = 0);

 private:
  struct Indexes;

  Profile profile_;
  std::unique_ptr<Indexes> indexes_;
};

}  // namespace hotline
