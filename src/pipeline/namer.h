#pragma once

#include <functional>

#include "pipeline/native_names.h"
#include "profile/builder.h"
#include "unwind/batch.h"

namespace hotline {

// The other half of a profile: names each batch's addresses, on whichever thread has time for it.
class Namer {
 public:
  // Gives the function at a kernel address; empty if that is not known.
  using KernelNames = std::function<std::string(Address)>;

  // Without `kernel_modules`, all of the kernel is one module.
  explicit Namer(KernelNames kernel_names = {}, KernelNames kernel_modules = {})
      : kernel_names_(std::move(kernel_names)), kernel_modules_(std::move(kernel_modules)) {}

  // Adds the batch, and names all of it before it returns.
  void apply(const Batch& batch);
  Profile& profile() { return builder_.profile(); }
  // Hands over the profile and begins a new one, as after Collector::restart().
  Profile take_profile();

  // For a caller that cannot wait for debug information. The profile is sound once each of the jobs has
  // been to fill(), with or without its names. It may come again with better ones.
  std::vector<NamingJob> add(const Batch& batch);
  void fill(const NamingJob& job);
  // What has changed in the rows that the profile had at the previous call.
  Revisions take_revisions();

 private:
  std::vector<NamingJob> add_locations(const std::vector<PendingLocation>& pending);
  Sample with_texts(Sample sample) const;
  SiteFrames name_kernel(Address address) const;

  KernelNames kernel_names_;
  KernelNames kernel_modules_;
  ProfileBuilder builder_;
  std::vector<StringId> texts_{StringId::none};
  Revisions revisions_;
  uint32_t shown_locations_ = 0;
  NativeNames native_{/*waits_for_downloads=*/true};
};

}  // namespace hotline
