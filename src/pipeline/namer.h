#pragma once

#include <functional>
#include <map>

#include "binary/symbolizer.h"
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

  void apply(const Batch& batch);
  Profile& profile() { return builder_.profile(); }
  // Hands over the profile and begins a new one, as after Collector::restart(). Symbols stay loaded.
  Profile take_profile();

 private:
  struct LoadedSymbols {
    std::weak_ptr<const Image> image;
    std::unique_ptr<Symbolizer> symbolizer;
  };

  void add_locations(const std::vector<PendingLocation>& pending);
  std::vector<SiteFrames> name_native(const std::shared_ptr<const Image>& image,
                                      std::span<const ElfAddress> addresses);
  SiteFrames name_kernel(Address address) const;

  KernelNames kernel_names_;
  KernelNames kernel_modules_;
  ProfileBuilder builder_;
  std::vector<StringId> texts_{StringId::none};
  std::map<uint32_t, LoadedSymbols> symbols_;  // By image serial.
};

// Looks for debug files where the image's process would.
std::unique_ptr<Symbolizer> symbolizer_for(const Image& image);

}  // namespace hotline
